# Model-written questions about a few notes, which the agent reads through the published filesystem server.
# Install it first: npm install --global @modelcontextprotocol/server-filesystem
schema: promptgrid/task@1
name: office-notes
data: questions.csv
input: "{{question}}"
expected: answer
metric: contains
prompt: Answer from the notes in /work/notes.
tools:
  - mcp: [mcp-server-filesystem, notes]
