settings:
  context: Be brief.
  profiles: {support: {system: Be kind., tools: [find, ask_user], max_turns: 4}}
nodes:
  - id: help
    kind: agent
    on_error: park
    config:
      profile: support
      prompt: "{{ item }}"
      max_result_size: 256
      handoff: reply
      confidence: {threshold: 0.8}
      output_schema: {type: object, required: [reply], properties: {reply: {type: string}, confidence: {type: number}}}
  - {id: next, kind: agent, config: {prompt: Go on, continue_from: help}}
budget: {tokens: 100}
mocks:
  tools: {find: [{value: [&a [too long, for one, result], &b [*a, *a, *a], *b, *b]}]}
  model:
    help:
      - {tool_calls: [{tool: find, args: {}}, {tool: ask_user, args: {question: Which, options: [a, b]}}]}
      - {text: No JSON, usage: {input_tokens: 20, output_tokens: 5}}
      - {value: {reply: Sorry, confidence: 0.5}}
    next: [{tool_calls: [{tool: read_artifact, args: {artifact: x, offset: 1}}]}, {text: Done}]
  answers: {help: [{value: a}, {approve: true}, {retry: true}]}
