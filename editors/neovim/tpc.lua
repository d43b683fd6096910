-- Starts `tpc lsp` for properties. Copy this file to ~/.config/nvim/plugin/.
local client
vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, {
  pattern = "*.tpc",
  callback = function()
    vim.cmd([[setlocal filetype=tpc syntax=c commentstring=//\ %s omnifunc=v:lua.vim.lsp.omnifunc]])
    local start = vim.lsp.start or vim.lsp.start_client -- Neovim 0.7 has only the second.
    client = client or start({ name = "tpc", cmd = { "tpc", "lsp" } })
    vim.lsp.buf_attach_client(0, client)
  end,
})
