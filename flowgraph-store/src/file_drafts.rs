//! Drafts as JSON files.

use crate::access::Access;
use crate::draft::is_id;
use crate::worker::{Task, Worker, unblock};
use crate::{Draft, DraftList, DraftStore, DraftUpdate, StoreError, json};
use flowgraph::Text;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FORMAT: u64 = 1;
const TEMPORARY: &str = ".writing";

/// Drafts in a folder, each as `draft-<id>.json`. Clones and processes can share the folder.
///
/// Dropping the last clone waits for the work that is queued.
#[derive(Clone, Debug)]
pub struct FileDrafts(Arc<Worker<Task<Folder>>>);

impl FileDrafts {
    /// Opens a folder, which it creates if need be, and makes its drafts private to their owner.
    pub async fn open(folder: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = folder.as_ref().to_owned();
        unblock(move || {
            let created = Access::OWNER.create_folder(&path).and_then(|()| path.canonicalize());
            let folder = Folder(created.map_err(failed(&path))?);
            folder.make_private()?;
            Ok(Self(Arc::new(Worker::owning(folder)?)))
        })
        .await
    }
}

#[async_trait::async_trait]
impl DraftStore for FileDrafts {
    async fn create_draft(&self, draft: Draft) -> Result<Draft, StoreError> {
        let draft = draft.first_version()?;
        let create = move |folder: &Folder| {
            let _lock = folder.lock()?;
            let path = folder.path(&draft.id)?;
            match path.symlink_metadata() {
                Ok(_) => Err(StoreError::taken("draft", &draft.id)),
                Err(error) if error.kind() == ErrorKind::NotFound => folder.write(draft),
                Err(error) => Err(failed(&path)(error)),
            }
        };
        self.0.run(create).await
    }

    async fn draft(&self, id: &str) -> Result<Draft, StoreError> {
        let id = Text::from(id);
        self.0.run(move |folder| folder.read(&id)).await
    }

    async fn drafts(&self) -> Result<DraftList, StoreError> {
        self.0.run(Folder::list).await
    }

    async fn update_draft(
        &self,
        id: &str,
        expected: u64,
        update: DraftUpdate,
    ) -> Result<Draft, StoreError> {
        let id = Text::from(id);
        let update = move |folder: &Folder| {
            let _lock = folder.lock()?;
            folder.write(folder.read(&id)?.at_version(expected)?.next_version(update)?)
        };
        self.0.run(update).await
    }

    async fn delete_draft(&self, id: &str, expected: Option<u64>) -> Result<(), StoreError> {
        let id = Text::from(id);
        let delete = move |folder: &Folder| {
            let _lock = folder.lock()?;
            match (folder.read(&id), expected) {
                (Ok(_) | Err(StoreError::Damaged { .. }), None) => {}
                (Ok(draft), Some(expected)) => drop(draft.at_version(expected)?),
                (Err(error), _) => return Err(error),
            }
            let path = folder.path(&id)?;
            fs::remove_file(&path).and_then(|()| folder.sync()).map_err(failed(&path))
        };
        self.0.run(delete).await
    }
}

struct Folder(PathBuf);

/// What a file of any format has.
#[derive(Deserialize)]
struct Header {
    format: u64,
}

#[derive(Serialize)]
struct Contents<'a> {
    format: u64,
    #[serde(flatten)]
    draft: &'a Draft,
}

impl Folder {
    /// The only way from an id to a path. The prefix keeps `con` from naming a Windows device.
    fn path(&self, id: &str) -> Result<PathBuf, StoreError> {
        let path = is_id(id).then(|| self.0.join(format!("draft-{id}.json")));
        path.ok_or_else(|| StoreError::missing("draft", id))
    }

    /// Keeps other writers out until it is dropped. Readers need none: a file is replaced whole.
    fn lock(&self) -> Result<File, StoreError> {
        let path = self.0.join(".lock");
        let file = Access::OWNER.writing().create(true).truncate(false).open(&path);
        file.and_then(|file| file.lock().map(|()| file)).map_err(failed(&path))
    }

    fn read(&self, id: &str) -> Result<Draft, StoreError> {
        let path = self.path(id)?;
        let what = format!("`{}`", path.display());
        let unread = |error: io::Error| match error.kind() {
            ErrorKind::NotFound => StoreError::missing("draft", id),
            _ => failed(&path)(error),
        };
        // A link could lead out of the folder, and a pipe would never end.
        if !path.symlink_metadata().map_err(unread)?.is_file() {
            return Err(StoreError::damaged(what, "it is not a plain file"));
        }
        let bytes = fs::read(&path).map_err(unread)?;
        let damaged = |error| StoreError::damaged(&what, error);
        let Header { format } = json::parse(&bytes).map_err(damaged)?;
        if format > FORMAT {
            return Err(StoreError::NewerFormat { what, found: format, supported: FORMAT });
        }
        let draft: Draft = json::parse(&bytes).map_err(damaged)?;
        if draft.id != id {
            return Err(StoreError::damaged(what, format!("it has the id {:?}", draft.id)));
        }
        Ok(draft)
    }

    /// Leaves the folder and its other files alone, since they may be the user's own.
    fn make_private(&self) -> Result<(), StoreError> {
        for id in self.ids()? {
            if let Ok(path) = self.path(&id) {
                Access::OWNER.restrict(&path);
            }
        }
        Access::OWNER.restrict(&self.0.join(TEMPORARY));
        Ok(())
    }

    fn ids(&self) -> Result<Vec<Text>, StoreError> {
        let mut ids = Vec::new();
        for entry in fs::read_dir(&self.0).map_err(failed(&self.0))? {
            let name = entry.map_err(failed(&self.0))?.file_name();
            let id = name.to_str().and_then(|it| it.strip_prefix("draft-")?.strip_suffix(".json"));
            ids.extend(id.map(Text::from));
        }
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    fn list(&self) -> Result<DraftList, StoreError> {
        let mut list = DraftList::default();
        for id in self.ids()? {
            match self.read(&id) {
                // It was deleted meanwhile, or its name is no draft's.
                Err(StoreError::NotFound(_)) => {}
                read => list.add(id, read),
            }
        }
        Ok(list)
    }

    /// Needs the lock, which lets all writers use one temporary name, so crashes leave no litter.
    fn write(&self, draft: Draft) -> Result<Draft, StoreError> {
        let (path, temporary) = (self.path(&draft.id)?, self.0.join(TEMPORARY));
        let replace = || {
            let mut bytes = serde_json::to_vec_pretty(&Contents { format: FORMAT, draft: &draft })?;
            bytes.push(b'\n');
            fs::remove_file(&temporary).unwrap_or_default();
            let mut file = Access::OWNER.writing().create_new(true).open(&temporary)?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            fs::rename(&temporary, &path)?;
            self.sync()
        };
        replace().map_err(failed(&path))?;
        Ok(draft)
    }

    fn sync(&self) -> io::Result<()> {
        if cfg!(unix) { File::open(&self.0)?.sync_all() } else { Ok(()) }
    }
}

fn failed(path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |error| {
        StoreError::backend(io::Error::new(error.kind(), format!("`{}`: {error}", path.display())))
    }
}
