import js from "@eslint/js";

export default [
  js.configs.recommended,
  // tsc finds undefined names, and knows those of the browser.
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
  {
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names from the input must stay text.",
        })),
      ],
    },
  },
];
