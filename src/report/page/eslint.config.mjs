import js from "@eslint/js";

export default [
  js.configs.recommended,
  // The page's scripts share one scope, and tsc knows which names are in it.
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
  { files: ["*.js"], languageOptions: { sourceType: "script" } },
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
