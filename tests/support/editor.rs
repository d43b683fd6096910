//! A client of `tpc lsp`, as small as the protocol allows.

use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::project::Project;

pub struct Editor {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Numbers both requests and versions.
    count: i32,
}

pub fn uri(path: &Path) -> String {
    let path = path.to_str().unwrap().replace('\\', "/").replace(' ', "%20");
    format!("file:///{}", path.trim_start_matches('/'))
}

impl Editor {
    pub fn start(project: &Project) -> Editor {
        let mut command = project.command("lsp");
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let mut editor = Editor { server, input, output: BufReader::new(output), count: 0 };
        editor.ask("initialize", json!({"capabilities": {}})).unwrap();
        editor.tell("initialized", json!({}));
        editor
    }

    pub fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input).unwrap();
    }

    fn receive(&mut self) -> Message {
        Message::read(&mut self.output).unwrap().expect("the server has ended")
    }

    /// The result, or the error's message.
    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.count += 1;
        let request = Request::new(self.count.into(), method.into(), params);
        Message::from(request).write(&mut self.input).unwrap();
        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result.map_err(|it| it.message);
            }
        }
    }

    /// Opens a document, or else changes it, and waits for its diagnostics.
    pub fn write(&mut self, uri: &str, text: &str, is_open: bool) -> Vec<Value> {
        self.count += 1;
        let document =
            json!({"uri": uri, "version": self.count, "languageId": "tpc", "text": text});
        let method = if is_open { "textDocument/didChange" } else { "textDocument/didOpen" };
        self.tell(method, json!({"textDocument": document, "contentChanges": [{"text": text}]}));
        loop {
            if let Message::Notification(Notification { params, .. }) = self.receive()
                && params["version"] == self.count
            {
                return params["diagnostics"].as_array().unwrap().clone();
            }
        }
    }

    /// Says whether the server ends well.
    pub fn stop(mut self) -> bool {
        self.ask("shutdown", Value::Null).unwrap();
        self.tell("exit", Value::Null);
        self.server.wait().unwrap().success()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
