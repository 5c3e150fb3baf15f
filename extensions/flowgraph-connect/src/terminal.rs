//! An approver that asks on the terminal.

use flowgraph::Value;
use flowgraph::capability::{Answer, Approver, CallContext, Request, RequestKind, async_trait};
use futures::channel::oneshot;
use futures::lock::Mutex;
use std::io::Write;
use std::task::Poll;

/// Puts requests to whoever is at standard input, one at a time, and prints to standard error.
/// At the end of the input it leaves requests open.
#[derive(Debug, Default)]
pub struct TerminalApprover {
    keyboard: Mutex<Keyboard>,
}

impl TerminalApprover {
    /// An approver on this process's terminal.
    pub fn new() -> Self {
        Self::default()
    }
}

/// The name of the user who runs this process, as `USER` or `USERNAME` gives it, and else `cli`.
pub fn user_name() -> String {
    let mut names = ["USER", "USERNAME"].into_iter().filter_map(|name| std::env::var(name).ok());
    names.find(|name| !name.is_empty()).unwrap_or_else(|| "cli".into())
}

/// The text with its control characters spelt out, so that it cannot hide or rewrite what a
/// terminal shows.
pub fn printable(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) && !matches!(c, '\n' | '\t') {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}

fn show(text: &str) {
    write!(std::io::stderr(), "{}", printable(text)).unwrap_or_default();
}

async fn yield_once() {
    let mut yielded = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut yielded, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

/// A read of standard input cannot be aborted, so it outlives a request that expires.
#[derive(Debug, Default)]
struct Keyboard(Option<oneshot::Receiver<Option<String>>>);

impl Keyboard {
    async fn line(&mut self, prompt: &str) -> Option<String> {
        // A line that was typed for an earlier request must not answer this one.
        self.0.take_if(|reading| !matches!(reading.try_recv(), Ok(None)));
        show(prompt);
        let reading = self.0.get_or_insert_with(|| {
            let (sender, receiver) = oneshot::channel();
            let read = move || sender.send(std::io::stdin().lines().next().and_then(Result::ok));
            drop(std::thread::Builder::new().spawn(read));
            receiver
        });
        let line = reading.await;
        self.0 = None;
        Some(line.ok()??.trim().into())
    }

    /// Asks until it is given JSON. A plain text will do in place of a string.
    async fn value(&mut self, prompt: &str, takes_text: bool) -> Option<Value> {
        loop {
            let line = self.line(prompt).await?;
            match line.parse::<Value>() {
                _ if line.is_empty() => {}
                Ok(value) if !takes_text || value.as_str().is_some() => return Some(value),
                Err(error) if !takes_text => show(&format!("That is not JSON: {error}\n")),
                _ => return Some(line.replace("\\n", "\n").into()),
            }
        }
    }

    async fn approval(&mut self, subject: &Value) -> Option<Answer> {
        loop {
            return match self
                .line("[a]pprove, [e]dit, [r]eject or [l]eave open? ")
                .await?
                .to_lowercase()
                .as_str()
            {
                "a" | "approve" | "y" | "yes" => Some(Answer::approve()),
                "e" | "edit" => {
                    let takes_text = subject.as_str().is_some();
                    let prompt =
                        if takes_text { "New text (\\n breaks a line): " } else { "New JSON: " };
                    Some(Answer::approve().with_subject(self.value(prompt, takes_text).await?))
                }
                "r" | "reject" | "n" | "no" => {
                    let comment =
                        self.line("Comment: ").await.filter(|comment| !comment.is_empty());
                    Some(comment.into_iter().fold(Answer::reject(), Answer::with_comment))
                }
                "l" | "leave" => None,
                _ => continue,
            };
        }
    }

    /// An empty line leaves the question open.
    async fn reply(&mut self, options: &[Value]) -> Option<Answer> {
        for (number, option) in (1..).zip(options) {
            show(&format!("  {number}. {}\n", option.as_str().unwrap_or_default()));
        }
        loop {
            let line = self.line("Answer: ").await.filter(|line| !line.is_empty())?;
            let named = options.iter().find(|option| **option == line.as_str());
            let numbered = || options.get(line.parse::<usize>().ok()?.checked_sub(1)?);
            match named.or_else(numbered) {
                Some(option) => return Some(Answer::value(option)),
                None if options.is_empty() => return Some(Answer::value(line)),
                None => {}
            }
        }
    }

    async fn decision(&mut self) -> Option<Answer> {
        loop {
            return match self
                .line("[r]etry, [s]upply a result, [f]ail or [l]eave open? ")
                .await?
                .to_lowercase()
                .as_str()
            {
                "r" | "retry" => Some(Answer::retry()),
                "s" | "supply" => Some(Answer::value(self.value("Result as JSON: ", false).await?)),
                "f" | "fail" => Some(Answer::fail()),
                "l" | "leave" => None,
                _ => continue,
            };
        }
    }
}

#[async_trait]
impl Approver for TerminalApprover {
    async fn ask(&self, request: Request, _: &CallContext) -> Option<Answer> {
        let mut keyboard = self.keyboard.lock().await;
        // Progress that a host has yet to print belongs above the prompt.
        yield_once().await;
        show(&format!(
            "\n{} ({}): {}\n",
            request.node(),
            request.kind().as_str(),
            request.message()
        ));
        if !request.subject().is_null() && request.kind() != RequestKind::Question {
            let subject = request
                .subject()
                .as_str()
                .map_or_else(|| format!("{:#}", request.subject()), Into::into);
            subject.lines().for_each(|line| show(&format!("  | {line}\n")));
        }
        match request.kind() {
            RequestKind::Approval => keyboard.approval(request.subject()).await,
            RequestKind::Question => keyboard.reply(request.subject()["options"].elements()).await,
            RequestKind::Event => {
                Some(Answer::value(keyboard.value("Payload as JSON: ", false).await?))
            }
            _ => keyboard.decision().await,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn data_cannot_steer_the_terminal() {
        assert_eq!(super::printable("é\n\u{1b}[2Kok\r\u{202e}"), "é\n\\u{1b}[2Kok\\r\\u{202e}");
    }
}
