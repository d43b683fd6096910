-- Edits slicing.tpc through Neovim's own client, and writes what it saw to seen.json.
local seen = {}

local function type_in(lines, row, column)
  vim.api.nvim_buf_set_lines(0, 0, -1, false, lines)
  vim.api.nvim_win_set_cursor(0, { row, column })
end

local function wait(what, condition)
  assert(vim.wait(120000, condition, 20), "gave up waiting until " .. what)
end

local function ask(method, more)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local params = vim.tbl_extend("force", more or {}, {
    textDocument = { uri = vim.uri_from_bufnr(0) },
    position = { line = row - 1, character = column },
  })
  local _, answer = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 120000))
  return assert(answer.result, vim.inspect(answer))
end

local function run()
  vim.cmd("edit slicing.tpc")
  wait("the server is ready", function()
    local _, client = next((vim.lsp.get_clients or vim.lsp.get_active_clients)())
    return client and client.initialized
  end)

  type_in({ "bit<8> first=%hdr.ipv4.tll;", "check{if(first<2)reject;}" }, 1, 23)
  wait("there is an error", function() return #vim.diagnostic.get(0) > 0 end)
  seen.diagnostic = vim.diagnostic.get(0)[1].message
  seen.labels = vim.tbl_map(function(item) return item.label end, ask("completion"))

  type_in({ "bit<8> first=%hdr.ipv4.ttl;", "check{if(first<2)reject;}" }, 1, 23)
  wait("the error has gone", function() return #vim.diagnostic.get(0) == 0 end)
  seen.definition = ask("definition").uri
  vim.api.nvim_win_set_cursor(0, { 2, 10 })
  seen.hover = ask("hover").contents.value
  vim.lsp.util.apply_workspace_edit(ask("rename", { newName = "ttl" }), "utf-16")
  local edits = ask("formatting", { options = { tabSize = 4, insertSpaces = true } })
  vim.lsp.util.apply_text_edits(edits, vim.api.nvim_get_current_buf(), "utf-16")
  vim.cmd("write")
end

seen.failure = select(2, pcall(run))
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.cmd("qall!")
