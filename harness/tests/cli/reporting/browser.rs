//! Headless Chromium, driven through its DevTools pipe with real clicks and keys.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);
const SHIFT: u8 = 8;

/// Chromium reads commands from descriptor 3, and answers on 4.
const ON_PIPES: &str = r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#;

const SWITCHES: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
];

/// An exception in the page fails the test.
pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    sent: u64,
    is_loaded: bool,
    profile: TempDir,
}

fn start(profile: &Path) -> Child {
    let named = std::env::var("CHROMIUM").unwrap_or_else(|_| "chromium".to_owned());
    let program =
        which::which(named).unwrap_or_else(|_| panic!("install chromium, or set CHROMIUM"));
    let mut command = Command::new("sh");
    command.args(["-c", ON_PIPES, "sh"]).arg(program);
    command.args(SWITCHES);
    // It will not start as root with its sandbox.
    let is_root = rustix::process::geteuid().is_root();
    command.args(is_root.then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", profile.display()));
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.stderr(std::fs::File::create(profile.join("log")).unwrap());
    command.arg("about:blank").spawn().unwrap()
}

impl Browser {
    /// Opens `page` at the size of a laptop. `rest` is the query and the fragment of its address.
    pub fn open(page: &Path, rest: &str) -> Self {
        let profile = TempDir::with_prefix("linkpit").unwrap();
        let mut process = start(profile.path());
        let (sender, messages) = channel();
        let answers = BufReader::new(process.stdout.take().unwrap()).split(0);
        let mut answers = answers.map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok());
        std::thread::spawn(move || answers.try_for_each(|message| sender.send(message)));
        let mut browser = Self {
            process,
            messages,
            session: None,
            sent: 0,
            is_loaded: false,
            profile,
        };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let tab = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", tab)["sessionId"].take());
        browser.call("Page.enable", json!({}));
        browser.call("Runtime.enable", json!({}));
        let enabled = json!({ "enabled": true });
        browser.call("Emulation.setFocusEmulationEnabled", enabled);
        browser.resize(1366, 768);
        browser.visit(&format!("file://{}{rest}", page.display()));
        browser
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        let Ok(message) = self.messages.recv_timeout(PATIENCE) else {
            let log = std::fs::read_to_string(self.profile.path().join("log")).unwrap();
            panic!("Chromium does not answer:\n{log}");
        };
        assert_ne!(message["method"], "Runtime.exceptionThrown", "{message:#}");
        self.is_loaded |= message["method"] == "Page.loadEventFired";
        message
    }

    /// Sends a command of the DevTools protocol, and returns its result.
    #[track_caller]
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.sent += 1;
        let mut command = json!({ "id": self.sent, "method": method, "params": parameters });
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        let pipe = self.process.stdin.as_mut().unwrap();
        // If Chromium has ended, `receive` says why.
        pipe.write_all(format!("{command}\0").as_bytes()).ok();
        loop {
            let mut message = self.receive();
            if message["id"] == self.sent {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    /// The value of a JavaScript expression, which may use what `probe.js` defines.
    #[track_caller]
    pub fn value(&mut self, expression: &str) -> Value {
        let helpers = include_str!("probe.js");
        let expression = format!("(async () => {{ {helpers}; return ({expression}); }})()");
        let how = json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut answer = self.call("Runtime.evaluate", how);
        assert!(answer["exceptionDetails"].is_null(), "{answer:#}");
        answer["result"]["value"].take()
    }

    #[track_caller]
    pub fn text(&mut self, expression: &str) -> String {
        serde_json::from_value(self.value(expression)).unwrap()
    }

    /// The text of each element that matches `selector` and is not hidden.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.value(&format!("texts({selector:?})"))).unwrap()
    }

    /// The ids of the scenarios in the matrix.
    pub fn listed(&mut self) -> Vec<String> {
        self.texts("tbody .id")
    }

    fn load(&mut self, method: &str, parameters: Value) {
        // An answer follows the events of any earlier load.
        self.value("0");
        self.is_loaded = false;
        self.call(method, parameters);
        while !self.is_loaded {
            self.receive();
        }
    }

    /// Loads `address`, which must differ from the present one in more than its fragment.
    pub fn visit(&mut self, address: &str) {
        self.load("Page.navigate", json!({ "url": address }));
    }

    pub fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    /// Goes back by one step within the page.
    pub fn back(&mut self) {
        self.value("new Promise((done) => { onpopstate = () => done(); history.back(); })");
    }

    /// Asks the browser, since a page that is being left may be gone before it answers.
    pub fn return_to_earlier_page(&mut self) {
        let history = self.call("Page.getNavigationHistory", json!({}));
        let earlier = history["currentIndex"].as_u64().unwrap() as usize - 1;
        let entry = json!({ "entryId": history["entries"][earlier]["id"] });
        self.load("Page.navigateToHistoryEntry", entry);
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let screen =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn allow_clipboard(&mut self) {
        let permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"];
        self.call(
            "Browser.grantPermissions",
            json!({ "permissions": permissions }),
        );
    }

    /// Clicks the first element that matches `selector` and is not hidden.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let mut event = self.value(&format!("reach({selector:?})"));
        (event["button"], event["clickCount"]) = (json!("left"), json!(1));
        for kind in ["mousePressed", "mouseReleased"] {
            event["type"] = json!(kind);
            self.call("Input.dispatchMouseEvent", event.clone());
        }
    }

    /// Presses a character's key, `Tab`, `Shift+Tab`, `Enter`, `Escape` or `ArrowDown`.
    pub fn press(&mut self, keys: &str) {
        let key = keys.trim_start_matches("Shift+");
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            "ArrowDown" => (40, ""),
            character => (0, character),
        };
        let modifiers = if key == keys { 0 } else { SHIFT };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({
                "type": kind, "key": key, "text": text, "modifiers": modifiers,
                "windowsVirtualKeyCode": code,
            });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Puts `text` in the search box in place of what it has, and returns what is then listed.
    pub fn search(&mut self, text: &str) -> Vec<String> {
        self.click("h1");
        self.press("/");
        self.call("Input.insertText", json!({ "text": text }));
        self.listed()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends when its pipe is closed, as `wait` does first, unless it is stuck.
        if std::thread::panicking() {
            self.process.kill().ok();
        }
        self.process.wait().ok();
    }
}
