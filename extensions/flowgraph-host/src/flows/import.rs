use super::editing::{EditOptions, Edited};
use super::editor::Editor;
use super::source::Source;
use crate::base::FlowsError;
use flowgraph_import::{ImportOptions, Imported};

impl Editor<'_> {
    pub(crate) async fn import(
        &self,
        file: &[u8],
        from: &ImportOptions,
        options: EditOptions,
    ) -> Result<(Edited, Imported), FlowsError> {
        let refused = |error| FlowsError::Invalid(format!("The file cannot be imported: {error}."));
        let imported = flowgraph_import::import(file, from).map_err(refused)?;
        let edited = self.edit(&Source::Graph(imported.graph().clone()), &[], options).await?;
        Ok((edited, imported))
    }
}
