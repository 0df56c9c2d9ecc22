// The public library: its functions, and every type that their signatures name.
export { Agent, type AgentOptions } from "./agents/agent.js";
export type { AggregateCell, Family as HolmFamily, SeedFigures } from "./analysis/aggregate.js";
export type { Comparison } from "./analysis/compare.js";
export type { Confirmation } from "./analysis/comparison-words.js";
export type { Configuration } from "./analysis/configurations.js";
export type { Figures } from "./analysis/figures.js";
export type { FinishedJob, FoundJob } from "./analysis/jobs.js";
export type { Change as TextChange, ProgressPoint, Step as LineageStep, TeamPoint } from "./analysis/lineage.js";
export type { Side as TestSide, TestRow } from "./analysis/rows.js";
export type { Standing as JobStanding } from "./analysis/standing.js";
export type { PairedGain, Verdict as GainVerdict } from "./analysis/statistics.js";
export type { Story } from "./analysis/story.js";
export type { Part as TranscriptPart, Transcript, Turn } from "./analysis/transcript.js";
export type { Label as JobLabel } from "./analysis/words.js";
export { type AblateOptions, type AblateResult, ablate } from "./app/ablate/index.js";
export { type Aggregate, type AggregateOptions, aggregate } from "./app/aggregate.js";
export { type AuditOptions, type AuditResult, audit } from "./app/audit/index.js";
export { type CompareOptions, type CompareResult, compare } from "./app/compare/index.js";
export type { ComparisonPlan } from "./app/compare/plan.js";
export type { Check } from "./app/doctor/check.js";
export { type DoctorOptions, type DoctorResult, doctor } from "./app/doctor/index.js";
export type { ExportFile } from "./app/export/folder.js";
export { type ExportOptions, type ExportResult, exportJob } from "./app/export/index.js";
export { type GradedRow, type GradeOptions, type GradeResult, type GradeSummary, grade } from "./app/grade.js";
export { type GridResult, type RunGridOptions, runGrid } from "./app/grid/index.js";
export { type GridJob, type GridSelection, gridStatus, type JobStatus, listGrid } from "./app/grid/jobs.js";
export type { InitQuestion } from "./app/init/ask.js";
export { type InitOptions, type InitResult, init } from "./app/init/index.js";
export { type MineOptions, type MineResult, mine } from "./app/mine/index.js";
export { type OptimizeOptions, type OptimizeResult, optimize } from "./app/optimize.js";
export { type QueryOptions, type QueryRow, query } from "./app/query.js";
export { type ReportOptions, type ReportResult, report } from "./app/report.js";
export type { NoticeHook } from "./app/results.js";
export { type RunOptions, type RunResult, run } from "./app/run/index.js";
export type { RunSummary } from "./app/run/summary.js";
export { type ShowOptions, type ShowResult, show } from "./app/show.js";
export { checkTools, type ToolsOptions, type ToolsResult } from "./app/tools.js";
export { type Viewer, type ViewOptions, view } from "./app/view.js";
export { type WorkerOptions, worker } from "./app/worker/index.js";
export type { VerdictFields } from "./coding/grading/report.js";
export type { AblationFile } from "./core/ablation.js";
export type { AuditFile } from "./core/audit.js";
export type { Candidate, Components, Role, Team } from "./core/candidate.js";
export type { Chat, ChatReply, ChatRequest, Finish, FunctionSchema, Message, Sampling, Usage } from "./core/chat.js";
export type { ComparisonFile, Finding } from "./core/comparison.js";
export type { ComponentDescriptor } from "./core/component.js";
export { CheckFailed, InputError, Outage, Paused, PromptgridError } from "./core/errors.js";
export type { Cell, ResultFile, SelectionFile } from "./core/job.js";
export type {
  AskOptions,
  Changes,
  Example,
  Lab,
  Method,
  Problem,
  Reply,
  RunOptions as LabRunOptions,
  SearchResult,
  Verdict,
} from "./core/lab.js";
export type { OfficialSummary, Resolutions } from "./core/outputs.js";
export type { Bill, PhaseCounts, Plan } from "./core/plan.js";
export type { Notice, OnProgress, ProgressEvent } from "./core/progress.js";
export type { Random } from "./core/random.js";
export type { Answer, Details, Entry, Grade, Phase, Rollout } from "./core/rollout.js";
export type { Spent } from "./core/spent.js";
export type { Episode, EpisodeOptions, Limits, Splits } from "./core/task.js";
export type { Tool, ToolArgument, ToolDefinition, ToolResult } from "./core/tool.js";
export type { Reminder, Stage, TeamResult } from "./core/topology.js";
export type { CommandLimits, CommandResult, Mount, Shell, Workspace } from "./core/workspace.js";
export {
  defineMethod,
  defineTask,
  defineTopology,
  type MethodDefinition,
  type Named as NamedDefinition,
  type TaskDefinition,
  type TaskRow,
  type TopologyDefinition,
} from "./resolve/define.js";
export type { Hooks } from "./resolve/options.js";
