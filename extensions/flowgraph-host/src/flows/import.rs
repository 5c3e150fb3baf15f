use crate::{Author, EditOptions, Edited, FlowsError, Source};
use flowgraph_import::{ImportOptions, Imported};

impl Author {
    /// Makes a draft of an n8n workflow, a tinyflows graph or an AgentSpec.
    pub async fn import(
        &self,
        file: &[u8],
        from: &ImportOptions,
        options: EditOptions,
    ) -> Result<(Edited, Imported), FlowsError> {
        let refused = |error| FlowsError::Invalid(format!("The file cannot be imported: {error}."));
        let imported = flowgraph_import::import(file, from).map_err(refused)?;
        Ok((self.edit(&Source::Graph(imported.graph().clone()), &[], options).await?, imported))
    }
}
