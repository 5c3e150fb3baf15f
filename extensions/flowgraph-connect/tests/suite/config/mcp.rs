use crate::config::{fault, parse};

#[test]
fn a_server_is_either_a_program_or_a_url() {
    assert!(fault("mcp.a = {command = 'canary', url = 'canary'}").contains("either `command`"));
    assert!(
        fault("mcp.a = {command = 'a', bearer = 'canary'}").contains("`mcp.a` has no such key")
    );
    assert!(fault("mcp.a = {comand = 'canary'}").contains("did you mean `command`?"));
}

#[tokio::test]
async fn a_command_that_does_not_start_is_not_quoted() {
    let config = parse("mcp.notes.command = './no-such-program --token canary'").unwrap();
    let error = config.connect().await.unwrap_err().to_string();
    assert!(error.contains("`notes`") && !error.contains("canary"), "{error}");
}
