use super::{Site, at_site};
use flowgraph::capability::{Answer, async_trait};
use flowgraph::{Failure, Value};
use flowgraph_host::{Messenger, Post, Source, StartOptions};
use std::sync::Mutex;

/// Each post first takes the next fault: whether the message arrives all the same, and the failure.
#[derive(Default)]
pub(super) struct Chat {
    faults: Mutex<Vec<(bool, Failure)>>,
    pub(super) posted: Mutex<Vec<String>>,
    pub(super) closed: Mutex<Vec<Value>>,
}

#[async_trait]
impl Messenger for Chat {
    async fn post(&self, post: &Post) -> Result<Value, Failure> {
        let (arrives, failure) = self.faults.lock().unwrap().pop().unzip();
        self.posted.lock().unwrap().extend((arrives != Some(false)).then(|| post.id.clone()));
        failure.map_or(Ok(1.into()), Err)
    }

    async fn find(&self, post: &Post) -> Result<Option<Value>, Failure> {
        Ok(self.posted.lock().unwrap().contains(&post.id).then(|| 1.into()))
    }

    async fn close(&self, _: &Post, _: &Value, answer: Option<&Answer>) -> Result<(), Failure> {
        self.closed.lock().unwrap().push(answer.map(|it| it.as_object()["by"].clone()).into());
        Ok(())
    }
}

async fn catch_up(site: &Site, chat: &Chat) {
    for _ in 0..4 {
        let (one, other) = (site.flows(), site.flows());
        futures::try_join!(one.tick_messenger(chat), other.tick_messenger(chat)).unwrap();
        site.pass("2m");
    }
}

#[test]
fn an_approval_is_posted_settled_and_closed_once_whatever_fails() {
    let (refused, lost) =
        (Failure::new("down", "down"), Failure::new("lost", "lost").doubtful(true));
    for faults in [vec![], vec![(false, refused)], vec![(false, lost.clone())], vec![(true, lost)]]
    {
        at_site(async |site| {
            let chat = Chat { faults: faults.into(), ..Chat::default() };
            site.deploy("f", "", &["kind: approval, config: {message: Ok}"]).await;
            site.ada().run(&Source::Flow("f".into()), StartOptions::new()).await.unwrap();
            site.drive().await;
            catch_up(&site, &chat).await;
            let [id] = &chat.posted.lock().unwrap().clone()[..] else { panic!("not one post") };
            site.ada().answer_post(id, 1.into(), Answer::approve()).await.unwrap();
            assert_eq!(
                site.ada().answer_post(id, 1.into(), Answer::reject()).await.unwrap_err().code(),
                "not_open"
            );
            assert_eq!(site.results("f").await[0]["approved"], true);
            catch_up(&site, &chat).await;
            assert_eq!(
                (chat.posted.lock().unwrap().len(), &*chat.closed.lock().unwrap()),
                (1, &vec!["ada".into()])
            );
        });
    }
}

#[test]
fn confirmations_are_posted_too_and_one_that_is_withdrawn_is_closed() {
    at_site(async |site| {
        let (chat, agent, source) =
            (Chat::default(), site.flows().agent("bot"), Source::Flow("f".into()));
        site.deploy("f", "", &[]).await;
        agent.request_run(&source, StartOptions::new()).await.unwrap();
        catch_up(&site, &chat).await;
        let id = chat.posted.lock().unwrap()[0].clone();
        site.ada().answer_post(&id, 1.into(), Answer::approve()).await.unwrap();
        let second = agent.request_run(&source, StartOptions::new()).await.unwrap();
        catch_up(&site, &chat).await;
        agent.cancel(&second.run).await.unwrap();
        catch_up(&site, &chat).await;
        assert_eq!(*chat.closed.lock().unwrap(), ["ada".into(), Value::Null]);
        assert_eq!(site.results("f").await.len(), 1);
    });
}
