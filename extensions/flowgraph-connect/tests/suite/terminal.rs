//! The terminal approver, in a child process on a real pseudo-terminal.

use flowgraph::capability::{Approver, CallContext, Request, RequestKind};
use flowgraph::{Value, value};
use flowgraph_connect::terminal::TerminalApprover;
use futures::executor::block_on;
use futures::future::select;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, tcgetattr};
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

const CHILD: &str = "FLOWGRAPH_TEST_APPROVER";
const CHOICE: &str = "[l]eave open? ";

/// Asks for two approvals and prints the answers. A datagram withdraws the first.
fn ask_twice(socket: PathBuf) {
    // This makes it the process to which the terminal sends its signals. A pipe refuses.
    rustix::process::setsid().unwrap();
    _ = rustix::process::ioctl_tiocsctty(std::io::stdin());
    // A shell starts its background jobs, and so perhaps the tests, with this signal ignored.
    let always = std::sync::Arc::new(true.into());
    signal_hook::flag::register_conditional_default(signal_hook::consts::SIGINT, always).unwrap();
    let socket = UnixDatagram::bind(socket).unwrap();
    let (withdraw, withdrawn) = futures::channel::oneshot::channel();
    std::thread::spawn(move || withdraw.send(socket.recv(&mut [0])));

    let approver = TerminalApprover::new();
    let context = CallContext::new("key");
    let ask = |message: &str| {
        let request = Request::new("id", "node", RequestKind::Approval, message);
        approver.ask(request.with_subject("a text"), &context)
    };
    let first = match block_on(select(ask("First"), withdrawn)) {
        futures::future::Either::Left((answer, _)) => answer,
        futures::future::Either::Right(_) => None,
    };
    let second = block_on(ask("Second"));
    println!("\nanswers: {}", value!([first, second]));
}

fn child(folder: &tempfile::TempDir) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["terminal::piped_lines_answer_in_order", "--exact", "--nocapture"]);
    command.env(CHILD, folder.path().join("socket")).env("USER", "clerk").env("TERM", "xterm");
    command.stdout(Stdio::piped());
    command
}

fn answers(child: &mut Child) -> Value {
    let mut printed = String::new();
    child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
    assert!(child.wait().unwrap().success(), "{printed}");
    printed.lines().find_map(|line| line.strip_prefix("answers: ")).unwrap().parse().unwrap()
}

struct Terminal {
    folder: tempfile::TempDir,
    child: Child,
    keyboard: File,
    device: File,
    screen: Receiver<Vec<u8>>,
    /// What is on the screen after the last thing that was waited for.
    unseen: String,
}

impl Terminal {
    /// `early` is typed before the process starts.
    fn start(early: &str) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).unwrap();
        unlockpt(&master).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let flags = OpenptFlags::NOCTTY.bits().cast_signed();
        let device = File::options().read(true).write(true).custom_flags(flags).open(name).unwrap();
        let mut keyboard = File::from(master);
        keyboard.write_all(early.as_bytes()).unwrap();

        let (sender, screen) = channel();
        let mut display = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = display.read(&mut bytes) {
                _ = sender.send(bytes[..count].to_vec());
            }
        });
        let folder = tempfile::tempdir().unwrap();
        let mut command = child(&folder);
        command.stdin(device.try_clone().unwrap()).stderr(device.try_clone().unwrap());
        let child = command.spawn().unwrap();
        Self { folder, child, keyboard, device, screen, unseen: String::new() }
    }

    fn see(&mut self, text: &str) {
        while !self.unseen.contains(text) {
            let Ok(bytes) = self.screen.recv_timeout(Duration::from_secs(120)) else {
                panic!("`{text}` is not in: {}", self.unseen)
            };
            self.unseen += &String::from_utf8_lossy(&bytes);
        }
        self.unseen = self.unseen.split_once(text).unwrap().1.into();
    }

    fn at(&mut self, prompt: &str, keys: &str) {
        self.see(prompt);
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    fn assert_restored(&self) {
        let modes = tcgetattr(&self.device).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG));
    }

    /// Rejects the second request, which must not have been answered, and gives the first answer.
    fn finish(mut self) -> Value {
        self.see("Second");
        self.at(CHOICE, "r\r");
        self.at("Comment: ", "mine\r");
        let answers = answers(&mut self.child);
        assert_eq!(answers[1], value!({"approve": false, "comment": "mine", "by": "clerk"}));
        self.assert_restored();
        answers[0].clone()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// This is also the child of all tests here.
#[test]
fn piped_lines_answer_in_order() {
    if let Some(socket) = std::env::var_os(CHILD) {
        return ask_twice(socket.into());
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = child(&folder).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"edit\none\\ntwo\napprove\n").unwrap();
    let answers = answers(&mut child);
    assert_eq!(answers[0]["subject"], "one\ntwo");
    assert_eq!(answers[1], value!({"approve": true, "by": "clerk"}));
}

#[test]
fn what_was_typed_ahead_answers_nothing() {
    let mut terminal = Terminal::start("yes\ryes\rye");
    terminal.at(CHOICE, "s\r");
    terminal.at(CHOICE, "leave\ryes\ryes\rye");
    assert!(terminal.finish().is_null());
}

#[test]
fn a_long_edit_of_many_lines_arrives_whole() {
    let text = format!("  {}\n\ny\n\tC:\\new é\napprove", "long ".repeat(5000));
    let pasted = text.replace('\n', "\r");
    for keys in [format!("{pasted}\r"), format!("\x1b[200~{pasted}\x1b[201~\r")] {
        let mut terminal = Terminal::start("");
        terminal.at(CHOICE, "e\r");
        terminal.at("breaks a line): ", &keys);
        assert_eq!(terminal.finish()["subject"], text.as_str());
    }
}

#[test]
fn half_an_answer_ends_with_its_request() {
    let mut terminal = Terminal::start("");
    terminal.at(CHOICE, "appr");
    terminal.see("appr");
    let socket = UnixDatagram::unbound().unwrap();
    socket.send_to(b"!", terminal.folder.path().join("socket")).unwrap();
    assert!(terminal.finish().is_null());
}

#[test]
fn ctrl_d_leaves_a_request_open() {
    let mut terminal = Terminal::start("");
    terminal.at(CHOICE, "\x04");
    assert!(terminal.finish().is_null());
}

#[test]
fn ctrl_c_interrupts_and_leaves_the_terminal_as_it_was() {
    let mut terminal = Terminal::start("");
    terminal.at(CHOICE, "y\x03");
    let status = terminal.child.wait().unwrap();
    assert_eq!(status.signal(), Some(rustix::process::Signal::INT.as_raw()));
    terminal.assert_restored();
    terminal.see("\x1b[?2004l");
}
