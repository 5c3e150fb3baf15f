settings: {planner: plan, budget: {model_calls: 9, tool_calls: 4}}
nodes:
  - {id: plan, kind: agent, config: {prompt: Plan, tools: [look, pay]}}
  - {id: work, kind: agent, approval: ask, config: {prompt: Work, tools: [pay]}}
mocks:
  contracts: [{name: look, effect: read}, {name: pay, effect: write}]
  model:
    plan:
      - {tool_calls: [{tool: look, args: {}}, {tool: pay, args: {}}, {tool: write_plan, args: {plan: Pay}}]}
      - {tool_calls: [{tool: seal_plan, args: {}}]}
      - {tool_calls: [{tool: edit_plan, args: {find: Pay, replace: Wait}}, {tool: seal_plan, args: {}}]}
      - {text: Sealed}
    work: [{tool_calls: [{tool: pay, args: {n: 1}}]}, {text: Done}]
  answers: {plan: [{approve: false, comment: Later}, {approve: true}], work: [{approve: true}]}
