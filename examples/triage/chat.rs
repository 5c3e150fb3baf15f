//! A real model behind an OpenAI-compatible endpoint, if the environment names one.

use flowgraph::capability::{
    CallContext, Http, HttpRequest, Model, ModelReply, ModelRequest, async_trait,
};
use flowgraph::{Failure, Object, value};
use flowgraph_connect::http::HttpClient;

pub(crate) struct ChatModel {
    pub(crate) base_url: String,
    pub(crate) name: String,
    pub(crate) key: Option<String>,
}

impl ChatModel {
    pub(crate) fn from_environment() -> Option<Self> {
        let variable = |name| std::env::var(name).ok();
        Some(Self {
            base_url: variable("MODEL_URL")?,
            name: variable("MODEL_NAME")?,
            key: variable("MODEL_KEY"),
        })
    }
}

#[async_trait]
impl Model for ChatModel {
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        let schema =
            request.output_schema().map(|schema| format!("\nAnswer with JSON that fits {schema}"));
        let system =
            format!("{}{}", request.system().unwrap_or_default(), schema.unwrap_or_default());
        let mut messages = vec![value!({"role": "system", "content": system})];
        messages.extend(
            request.messages().map(|said| value!({"role": said.role(), "content": said.text()})),
        );
        let headers: Object =
            self.key.iter().map(|key| ("authorization", format!("Bearer {key}"))).collect();
        let call = HttpRequest::new(
            "POST",
            format!("{}/chat/completions", self.base_url.trim_end_matches('/')),
        )
        .with("headers", headers)
        .with("body", value!({"model": self.name, "messages": messages}));

        // The host chose this address, not the flow, so it may be a local one.
        let client = HttpClient::builder()
            .allow_host(self.base_url.split('/').nth(2).unwrap_or_default())
            .build();
        let response = client
            .map_err(|error| Failure::new("model_error", error.to_string()))?
            .send(call, context)
            .await?;
        let status = response.status();
        let refused = || {
            Failure::new("model_error", format!("the model answered {status}"))
                .retryable(status == 429 || status >= 500)
        };
        response.body()["choices"][0]["message"]["content"]
            .as_str()
            .map(ModelReply::new)
            .ok_or_else(refused)
    }
}
