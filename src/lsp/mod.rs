//! The language server. It reads files through a [`Loader`], and talks through channels.

mod complete;
mod diagnostics;
mod hover;
mod navigate;
mod program;
mod rename;
mod symbols;
mod text;
mod workspace;

use std::collections::BTreeSet;
use std::path::Path;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::{Position, PublishDiagnosticsParams, Range, TextEdit, Uri};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::workspace::{View, Workspace};
use crate::lang;
use crate::source::{Context, Loader};

/// Serves until the client leaves, and says whether it asked for that first. `version` gives a number
/// that changes when a file does.
pub fn serve(
    connection: &Connection,
    loader: &dyn Loader,
    version: &dyn Fn(&Path) -> u64,
) -> Result<bool, String> {
    let (id, _) = connection.initialize_start().map_err(|it| it.to_string())?;
    connection.initialize_finish(id, introduction()).map_err(|it| it.to_string())?;
    let mut server =
        Server { workspace: Workspace::new(loader, version), unchecked: BTreeSet::new() };
    let send = |message: Message| connection.sender.send(message).map_err(|it| it.to_string());
    let mut is_shut_down = false;
    for message in &connection.receiver {
        match message {
            Message::Notification(it) if it.method == told::Exit::METHOD => break,
            Message::Notification(it) => _ = server.note(it),
            Message::Request(it) if is_shut_down => {
                send(
                    refusal(it, ErrorCode::InvalidRequest, "the server is shut down".into()).into(),
                )?;
            }
            Message::Request(it) => {
                is_shut_down = it.method == asked::Shutdown::METHOD;
                send(server.answer(it).into())?;
            }
            Message::Response(_) => {}
        }
        // Only the last of a burst of keystrokes is checked.
        while connection.receiver.is_empty()
            && let Some(uri) = server.unchecked.pop_first()
        {
            send(server.check(uri).into())?;
        }
    }
    Ok(is_shut_down)
}

fn introduction() -> Value {
    json!({
        "serverInfo": {"name": "tpc", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "textDocumentSync": {"openClose": true, "change": lsp_types::TextDocumentSyncKind::FULL, "save": true},
            "completionProvider": {"triggerCharacters": ["%", "@", "."]},
            "hoverProvider": true,
            "definitionProvider": true,
            "renameProvider": {"prepareProvider": true},
            "documentFormattingProvider": true,
        },
    })
}

fn refusal(request: Request, code: ErrorCode, message: String) -> Response {
    Response::new_err(request.id, code as i32, message)
}

fn parameters<T: DeserializeOwned>(value: Value) -> Option<T> {
    serde_json::from_value(value).ok()
}

struct Server<'a> {
    workspace: Workspace<'a>,
    /// The documents whose diagnostics are out of date.
    unchecked: BTreeSet<Uri>,
}

impl Server<'_> {
    /// Nothing if the notification is malformed, which no answer could say.
    fn note(&mut self, Notification { method, params }: Notification) -> Option<()> {
        let uri = match &method[..] {
            told::DidOpenTextDocument::METHOD => {
                let opened =
                    parameters::<lsp_types::DidOpenTextDocumentParams>(params)?.text_document;
                self.workspace.edit(&opened.uri, opened.version, opened.text);
                opened.uri
            }
            told::DidChangeTextDocument::METHOD => {
                let changed: lsp_types::DidChangeTextDocumentParams = parameters(params)?;
                let (uri, version) = (changed.text_document.uri, changed.text_document.version);
                let mut text = self.workspace.documents.get(&uri)?.text.clone();
                for change in changed.content_changes {
                    let offset = |position| text::offset(&text, position);
                    let range =
                        change.range.map_or(0..text.len(), |it| offset(it.start)..offset(it.end));
                    text.replace_range(range.start..range.end.max(range.start), &change.text);
                }
                self.workspace.edit(&uri, version, text);
                uri
            }
            told::DidCloseTextDocument::METHOD => {
                let uri =
                    parameters::<lsp_types::DidCloseTextDocumentParams>(params)?.text_document.uri;
                self.workspace.documents.remove(&uri);
                uri
            }
            told::DidSaveTextDocument::METHOD | told::DidChangeWatchedFiles::METHOD => {
                self.unchecked.extend(self.workspace.documents.keys().cloned());
                return Some(());
            }
            _ => return Some(()),
        };
        let importers = self.workspace.documents.iter().filter(|it| it.1.text.contains("import"));
        self.unchecked.extend(importers.map(|it| it.0.clone()).chain([uri]));
        Some(())
    }

    /// A document that has been closed loses its diagnostics.
    fn check(&mut self, uri: Uri) -> Notification {
        let version = self.workspace.documents.get(&uri).map(|it| it.version);
        let diagnostics =
            self.workspace.view(&uri).map(|it| diagnostics::of(&it)).unwrap_or_default();
        let published = PublishDiagnosticsParams { uri, diagnostics, version };
        Notification::new(told::PublishDiagnostics::METHOD.to_owned(), published)
    }

    fn answer(&mut self, request: Request) -> Response {
        let method = &request.method[..];
        let handler: fn(&View, usize, &Value) -> Result<Value, String> = match method {
            asked::Shutdown::METHOD => return Response::new_ok(request.id, ()),
            asked::Completion::METHOD => |view, at, _| Ok(json!(complete::at(view, at))),
            asked::HoverRequest::METHOD => |view, at, _| Ok(json!(hover::at(view, at))),
            asked::GotoDefinition::METHOD => {
                |view, at, _| Ok(json!(navigate::definition(view, at)))
            }
            asked::PrepareRenameRequest::METHOD => {
                |view, at, _| Ok(json!(rename::prepare(view, at)?))
            }
            asked::Rename::METHOD => |view, at, all| {
                Ok(json!(rename::rename(view, at, all["newName"].as_str().unwrap_or_default())?))
            },
            asked::Formatting::METHOD => |view, _, _| Ok(json!(format(view))),
            _ => {
                let message = format!("`{method}` is not offered");
                return refusal(request, ErrorCode::MethodNotFound, message);
            }
        };
        let uri = parameters::<Uri>(request.params["textDocument"]["uri"].clone());
        let position = parameters::<Position>(request.params["position"].clone());
        let position = position.or((method == asked::Formatting::METHOD).then(Position::default));
        let Some((view, position)) = uri.and_then(|it| self.workspace.view(&it)).zip(position)
        else {
            return refusal(
                request,
                ErrorCode::InvalidParams,
                "expected a place in an open document".into(),
            );
        };
        match handler(&view, text::offset(&view.file.text, position), &request.params) {
            Ok(result) => Response::new_ok(request.id, result),
            Err(why) => refusal(request, ErrorCode::RequestFailed, why),
        }
    }
}

/// Nothing for a file with a syntax error, which its diagnostics already show.
fn format(view: &View) -> Option<Vec<TextEdit>> {
    let (mut cx, text) = (Context::default(), &view.file.text);
    let file = cx.sources.add("", text);
    let formatted = lang::format(&mut cx, file).ok()?;
    let whole = Range::new(Position::default(), text::position(text, text.len()));
    Some(Vec::from_iter((formatted != *text).then(|| TextEdit::new(whole, formatted))))
}
