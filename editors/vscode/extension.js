// Starts `tpc lsp` for properties.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = (context) => {
  const command = vscode.workspace.getConfiguration("tpc").get("path");
  // A change to the program, the topology or the values checks the open properties again.
  const fileEvents = vscode.workspace.createFileSystemWatcher("**/*.{p4,tpc,toml,json,txt}");
  context.subscriptions.push(fileEvents);
  const options = { documentSelector: [{ language: "tpc" }], synchronize: { fileEvents } };
  client = new LanguageClient("tpc", "TPC", { command, args: ["lsp"] }, options);
  return client.start();
};

exports.deactivate = () => client?.stop();
