//! Sends a request through genai and hands the raw events of the reply to a reader.
//!
//! genai's own events leave out refusals, tool calls without an index and some reasoning data, and
//! do not tell a Gemini stream that was cut short from a whole one.

use super::fault::Fault;
use super::read::Reader;
use super::rejection::Rejection;
use flowgraph_connect_net::client::{Addresses, ClientOptions, root_cause};
use futures::StreamExt;
use genai::ServiceTarget;
use genai::chat::{ChatOptions, ChatRequest};
use std::error::Error;
use std::future::poll_fn;
use std::sync::mpsc;
use std::task::Poll;
use std::time::Duration;
use tokio::time::timeout;

/// The least that an event takes on the wire besides its data, so that empty ones count too.
const FRAMING: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub(super) size: usize,
    pub(super) total: Duration,
    pub(super) idle: Duration,
    pub(super) connect: Duration,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            size: 64 << 20,
            total: Duration::from_secs(15 * 60),
            idle: Duration::from_secs(5 * 60),
            connect: Duration::from_secs(10),
        }
    }
}

pub(super) struct Transport {
    client: genai::Client,
    bounds: Bounds,
}

impl Transport {
    pub(super) fn new(bounds: Bounds) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let options = ClientOptions {
            addresses: Addresses::Any,
            connect_timeout: Some(bounds.connect),
            reuses_connections: true,
            decompresses: false,
        };
        let client = genai::Client::builder().with_reqwest(options.build()?).build()?;
        Ok(Self { client, bounds })
    }

    pub(super) async fn in_time<T>(
        &self,
        call: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        tokio::runtime::Handle::try_current().map_err(|_| Fault::NoRuntime)?;
        timeout(self.bounds.total, call).await.map_err(|_| Fault::Timeout(self.bounds.total))?
    }

    pub(super) async fn send(
        &self,
        target: ServiceTarget,
        request: ChatRequest,
        options: ChatOptions,
        reader: &mut Reader<'_>,
    ) -> Result<(), Fault> {
        let Bounds { size, idle, .. } = self.bounds;
        let (sender, events) = mpsc::channel();
        let options = options.with_raw_frame_fn(move |_, frame| {
            sender.send(frame.data.to_owned()).unwrap_or_default();
        });
        let started = self.client.exec_chat_stream(target, request, Some(&options)).await;
        let mut stream = started.map_err(|error| Fault::Unsendable(error.to_string()))?.stream;

        let mut ending = None;
        let mut left = size;
        // `Ok(None)` is the end of the stream.
        let mut next = move |cx: &mut std::task::Context<'_>| loop {
            if let Ok(data) = events.try_recv() {
                return Poll::Ready(Ok(Some(data)));
            }
            if let Some(ending) = ending.take() {
                return Poll::Ready(ending);
            }
            // genai logs error bodies as they are, with any key that they echo.
            let silence = tracing::Dispatch::none();
            match tracing::dispatcher::with_default(&silence, || stream.poll_next_unpin(cx)) {
                Poll::Pending => {
                    return events.try_recv().map_or(Poll::Pending, |d| Poll::Ready(Ok(Some(d))));
                }
                Poll::Ready(None) => ending = Some(Ok(None)),
                Poll::Ready(Some(Err(genai::Error::WebStream { error, .. }))) => {
                    ending = Some(Err(fault(error)));
                }
                // Its other errors are about an event, which the reader judges.
                Poll::Ready(Some(_)) => {}
            }
        };
        while let Some(data) =
            timeout(idle, poll_fn(&mut next)).await.map_err(|_| Fault::Idle(idle))??
        {
            left = left.checked_sub(data.len() + FRAMING).ok_or(Fault::TooLarge(size))?;
            if reader.take(&data)?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

fn fault(error: Box<dyn Error + Send + Sync>) -> Fault {
    if let Some(genai::Error::HttpError { status, headers, body, .. }) = error.downcast_ref() {
        return Fault::Rejected(Rejection::from_response(status.as_u16(), headers, body));
    }
    let Ok(error) = error.downcast::<reqwest::Error>() else {
        return Fault::Interrupted("it is not UTF-8 text".into());
    };
    let error = error.without_url();
    let cause = root_cause(&error).to_string();
    if error.is_builder() {
        Fault::Unsendable(cause)
    } else if error.is_connect() {
        Fault::Connect(cause)
    } else {
        Fault::Interrupted(cause)
    }
}
