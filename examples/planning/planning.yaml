format: 1
name: Feature planning
inputs:
  product: {schema: {type: string}, default: a web shop}
settings:
  planner: plan
  context: We build {{ inputs.product }}. Be brief and concrete.
  budget: {tokens: 200000, model_calls: 30, tool_calls: 30}
  profiles:
    analyst:
      system: You are a product engineer. Look into the team's notes before you decide.
      tools: [search_notes, ask_user]
      max_turns: 8
nodes:
  - id: start
    kind: trigger
    config:
      schema: {type: object, required: [feature], properties: {feature: {type: string}}}
  - id: clarify
    kind: agent
    config:
      profile: analyst
      prompt: "Ask the one question that matters most about this feature, then state its scope: {{ item.feature }}"
      output_schema: {type: object, required: [scope], properties: {scope: {type: string}}}
  - id: plan
    kind: agent
    config:
      profile: analyst
      tools: [search_notes]
      continue_from: clarify
      prompt: Plan the work in numbered steps.
  - id: risks
    kind: agent
    config:
      profile: analyst
      tools: [search_notes]
      prompt: "Write up the risks of this feature: {{ item.scope }}"
      handoff: text
  - {id: both, kind: aggregate}
  - id: brief
    kind: agent
    config:
      toolkits: [notes]
      prompt: Write a one-page brief from the plan and the risks, and save it as the note `brief`.
edges:
  - {from: start, to: clarify}
  - {from: clarify, to: plan}
  - {from: clarify, to: risks}
  - {from: plan, to: both}
  - {from: risks, to: both}
  - {from: both, to: brief}
