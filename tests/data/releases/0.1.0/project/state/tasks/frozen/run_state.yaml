format: 1
task_id: frozen
status: in_progress
active_constraints: [Never edit a migration]
conversations: [any]
branch: main
updated_at: "2026-12-25T14:08:40.218220Z"
open_questions: []
