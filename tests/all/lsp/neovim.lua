-- Edits Lua's own source beside `whylive lsp`, in a folder that `build-lua` has made.

local PATIENCE_MS = 120000

---@param what string
---@param holds fun(): any
local function await(what, holds)
  assert(vim.wait(PATIENCE_MS, holds, 10), "in vain for " .. what)
end

---@param words string
---@return table|nil
local function diagnostic(words)
  return vim.tbl_filter(function(it)
    return it.message:find(words, 1, true)
  end, vim.diagnostic.get(0))[1]
end

---@param row integer From 0.
---@return string
local function line(row)
  return vim.api.nvim_buf_get_lines(0, row, row + 1, true)[1]
end

local function assert_each_mark_is_on_its_function()
  for _, mark in ipairs(vim.diagnostic.get(0)) do
    local name = mark.message:match("^(%S+) is never used")
    assert(not name or line(mark.lnum):find(name, 1, true) and line(mark.end_lnum) == "}", name)
  end
end

---@param method string
---@param row integer From 0.
---@return table
local function ask(method, row)
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(0) },
    position = { line = row, character = 0 },
  }
  local _, reply = next(vim.lsp.buf_request_sync(0, method, params, PATIENCE_MS))
  return assert(reply.result, vim.inspect(reply))
end

local function make()
  local output = vim.fn.system("make -s")
  assert(vim.v.shell_error == 0, output)
end

local function main()
  vim.cmd("edit src/lapi.c")
  local start = vim.lsp.start or vim.lsp.start_client
  vim.lsp.buf_attach_client(0, start({ cmd = { vim.env.WHYLIVE, "lsp" }, root_dir = vim.fn.getcwd() }))
  await("the first marks", function()
    return diagnostic("lua_setallocf is never used")
  end)
  assert(not diagnostic("lua_settop"))
  assert_each_mark_is_on_its_function()

  local row = vim.fn.search("^LUA_API void lua_settop", "n") - 1
  local lenses = vim.tbl_filter(function(lens)
    return lens.range.start.line == row
  end, ask("textDocument/codeLens", row))
  assert(lenses[1].command.title:match("^keeps %d+ operations alive"), lenses[1].command.title)
  local chain = ask("textDocument/hover", row).contents.value
  local uri, number = chain:match("calls `lua_settop` at .-%((.-)#L(%d+)%)")
  local call = vim.fn.readfile(vim.uri_to_fname(uri))[tonumber(number)]
  assert(chain:find("`main` at") and (call:find("lua_pop") or call:find("lua_settop")), chain)

  vim.fn.append(0, { "/* Two", "more lines */" })
  vim.cmd("write")
  await("the note on the build's age", function()
    return diagnostic("newer than the build")
  end)
  assert_each_mark_is_on_its_function()
  make()
  await("the note to go", function()
    return not diagnostic("newer than the build")
  end)
  assert(diagnostic("lua_setallocf is never used"))
  assert_each_mark_is_on_its_function()

  local use = "__attribute__((constructor)) void early(void) { lua_setallocf(0, 0, 0); }"
  vim.fn.writefile({ use }, "src/main.c", "a")
  make()
  await("a call in another file to count", function()
    return not diagnostic("lua_setallocf")
  end)
end

local has_passed, failure = xpcall(main, debug.traceback)
io.stderr:write(failure or "")
vim.cmd(has_passed and "qall!" or "cquit!")
