//! Takes the terminal out of its line mode, which cuts long lines and hides half-typed ones, for as
//! long as one request is asked.

use super::editor::{Device, Input};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Signal, kill_process_group};
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios, tcflush,
    tcgetattr, tcgetpgrp, tcsetattr,
};
use std::io::{IsTerminal, Write, stderr, stdin};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How often a reader looks whether its request is still asked.
const TICK: Duration = Duration::from_millis(50);
/// The time that a signal gets to end or stop the process.
const GRACE: Duration = Duration::from_millis(200);
const MARK_PASTES: &str = "\x1b[?2004h";
const STOP_MARKING: &str = "\x1b[?2004l";

/// A process has one standard input.
static STATE: Mutex<State> = Mutex::new(State { session: 0, original: None, last_key: None });

struct State {
    session: u64,
    /// The modes to go back to, while a session lasts.
    original: Option<Termios>,
    last_key: Option<Instant>,
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Restores the terminal when it is dropped.
pub(super) struct Session(Tty);

impl Session {
    /// `None` if standard input is no terminal.
    pub(super) fn start() -> Option<Self> {
        let mut state = state();
        let original = tcgetattr(stdin()).ok()?;
        take_over(&original).ok()?;
        state.original = Some(original);
        state.session += 1;
        Some(Self(Tty { session: state.session }))
    }

    pub(super) fn tty(&self) -> Tty {
        self.0
    }

    pub(super) fn since_last_key(&self) -> Duration {
        state().last_key.map_or(Duration::MAX, |time| time.elapsed())
    }

    pub(super) fn drop_unread(&self) {
        _ = tcflush(stdin(), QueueSelector::IFlush);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        restore();
    }
}

pub(super) fn restore() {
    if let Some(original) = state().original.take() {
        hand_back(&original);
    }
}

/// Output is left as it is, since others print while a prompt is up.
fn take_over(original: &Termios) -> rustix::io::Result<()> {
    let mut modes = original.clone();
    modes.local_modes -=
        LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG | LocalModes::IEXTEN;
    modes.input_modes -= InputModes::ICRNL;
    // With these, a read never blocks.
    modes.special_codes[SpecialCodeIndex::VMIN] = 0;
    modes.special_codes[SpecialCodeIndex::VTIME] = 0;
    tcsetattr(stdin(), OptionalActions::Now, &modes)?;
    instruct(MARK_PASTES);
    Ok(())
}

/// What is unread was meant for a prompt, and must not reach the shell.
fn hand_back(original: &Termios) {
    _ = tcflush(stdin(), QueueSelector::IFlush);
    _ = tcsetattr(stdin(), OptionalActions::Now, original);
    instruct(STOP_MARKING);
}

fn instruct(sequence: &str) {
    if std::env::var_os("TERM").is_none_or(|name| name != "dumb") {
        write(sequence);
    }
}

/// Writes to the terminal, also if standard error goes to a file.
fn write(text: &str) {
    if stderr().is_terminal() {
        _ = stderr().write_all(text.as_bytes());
    } else {
        _ = rustix::io::write(stdin(), text.as_bytes());
    }
}

/// The signal that the terminal would have sent for a key.
fn signal_of(key: u8, modes: &Termios) -> Option<Signal> {
    // Zero switches a special key off.
    if key == 0 || !modes.local_modes.contains(LocalModes::ISIG) {
        return None;
    }
    let signals = [
        (SpecialCodeIndex::VINTR, Signal::INT),
        (SpecialCodeIndex::VQUIT, Signal::QUIT),
        (SpecialCodeIndex::VSUSP, Signal::TSTP),
    ];
    let (_, signal) = signals.into_iter().find(|(code, _)| modes.special_codes[*code] == key)?;
    Some(signal)
}

/// Reads for one session, and for none after it.
#[derive(Clone, Copy)]
pub(super) struct Tty {
    session: u64,
}

impl Tty {
    /// The state with the original modes, while the session lasts.
    fn lock(self) -> Option<(MutexGuard<'static, State>, Termios)> {
        let state = state();
        let original = state.original.clone().filter(|_| state.session == self.session)?;
        Some((state, original))
    }

    /// Sends a signal with the terminal restored, because it may end the process.
    fn send(self, signal: Signal) -> Option<()> {
        let (state, original) = self.lock()?;
        hand_back(&original);
        drop(state);
        if let Ok(foreground) = tcgetpgrp(stdin()) {
            _ = kill_process_group(foreground, signal);
        }
        std::thread::sleep(GRACE);
        let (_state, original) = self.lock()?;
        take_over(&original).ok()
    }

    /// `None` when the session or the terminal has ended.
    fn wait(self, patience: Duration) -> Option<Input> {
        let input = stdin();
        let mut watched = [PollFd::new(&input, PollFlags::IN)];
        let ready = poll(&mut watched, Some(&Timespec::try_from(patience).ok()?));
        let (mut state, original) = self.lock()?;
        let mut bytes = vec![0; 4096];
        let count = match ready.and_then(|_| rustix::io::read(&input, &mut bytes)) {
            Ok(0) if watched[0].revents().intersects(PollFlags::HUP | PollFlags::NVAL) => {
                return None;
            }
            Ok(0) | Err(Errno::INTR | Errno::AGAIN) => return Some(Input::Silence),
            Ok(count) => count,
            Err(_) => return None,
        };
        bytes.truncate(count);
        state.last_key = Some(Instant::now());
        drop(state);
        for key in &bytes {
            if let Some(signal) = signal_of(*key, &original) {
                // As the terminal would echo it, such as `^C`.
                write(&format!("^{}", char::from(key ^ 0x40)));
                self.send(signal)?;
                return Some(Input::Signalled);
            }
        }
        Some(Input::Bytes(bytes))
    }
}

impl Device for Tty {
    fn read(&mut self, patience: Option<Duration>) -> Input {
        let start = Instant::now();
        let patience = patience.unwrap_or(Duration::MAX);
        loop {
            match self.wait(patience.saturating_sub(start.elapsed()).min(TICK)) {
                Some(Input::Silence) if start.elapsed() < patience => {}
                Some(input) => return input,
                None => return Input::Closed,
            }
        }
    }

    fn echo(&mut self, text: &str) {
        write(text);
    }
}
