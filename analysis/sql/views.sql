create view jobs as from files.jobs;

create view files.cells as select job, method, dataset, topology, model, seed, label from files.jobs;

create view scores as
select cells.*, row_id, baseline, deployed, deployed - baseline as delta
from files.scores join files.cells using (job);

create view candidates as
select cells.*, step, candidate, parents::json::varchar[] as parents, status, reason, score, charged, team,
  changed::json::varchar[] as changed, incumbent, deployed, components::json::map(varchar, varchar) as components
from files.candidates join files.cells using (job);

create view rollouts as
with mended as (
  -- Half a surrogate pair becomes U+FFFD. Escaped backslashes are respelled first, so that none is taken for an escape.
  select filename, regexp_replace(replace(line, '\\', '\u005c'), '\\ud[89a-f][0-9a-f]{2}', '\\ufffd', 'g') as line
  from files.lines
  where contains(line, '"rollout"')
), parsed as (
  -- A line that is torn, or still being written, parses to null.
  select filename, from_json(try_cast(line as json), '{
    "type": "varchar", "key": "varchar", "phase": "varchar", "candidate": "varchar", "row": "varchar",
    "score": "double", "outcome": "varchar", "speakers": ["varchar"], "seconds": "double",
    "usage": {"requests": "bigint", "input": "bigint", "cached": "bigint", "output": "bigint", "cost": "double"},
    "answer": "varchar", "feedback": "varchar", "details": "json"
  }') as entry
  from mended
)
select cells.*, entry.key, entry.phase, entry.candidate, entry.row as row_id, entry.score, entry.outcome, entry.speakers,
  entry.usage.requests, entry.usage.input as input_tokens, entry.usage.cached as cached_tokens,
  entry.usage.output as output_tokens, entry.usage.input + entry.usage.output as tokens, entry.usage.cost, entry.seconds,
  if(withheld, null, entry.answer) as answer,
  if(withheld, null, entry.feedback) as feedback,
  if(withheld, null, entry.details) as details
from parsed join files.journals on filename = path join files.cells using (job)
where entry.type = 'rollout';

create view checks as
select * exclude (entry), entry.key as name, entry.value as passed
from (
  select job, method, dataset, topology, model, seed, label, key, phase, candidate, row_id,
    unnest(map_entries(try_cast(details->'checks' as map(varchar, double)))) as entry
  from rollouts
);
