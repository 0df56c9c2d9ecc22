// What servers say when they fail, and what it means. The first match counts. Each `sample` is a test.

export type Kind =
  /** Try again, elsewhere if there is a replica. */
  | "passing"
  /** Try again, and have every other request wait too. */
  | "rate_limit"
  /** Requests that ran at once have filled the server's memory. */
  | "crowded"
  /** The request is more than the account may send in a minute. */
  | "over_allowance"
  /** The request must change, or the job must stop. */
  | "refusal"
  | "stop"
  | "refused_tools"
  /** The rest are the model's own outcome. With `malformed`, the server could not parse its tool call. */
  | "overflow"
  | "content_filter"
  | "length"
  | "malformed";

/** A change to requests that avoids a refusal. */
export type Repair = "singleCalls" | "alternates" | "blankReasoning" | "noEffortWithTools" | "noStream" | "dropsBlocks";

export interface KnownFailure {
  server: string;
  kind: Kind;
  /** Is tried on the error's codes, the field that it blames, and its message. */
  pattern: RegExp;
  sample: { status: number; code?: string; param?: string; message: string };
  /** An overflow that does not count the requested output, so that a lower limit cannot help. */
  promptAlone?: true;
  repair?: Repair;
  fix?: string;
}

const USE_RESPONSES = "Set `api: responses` in the model's entry in grid.yaml, or name it as openai:ID.";

export const KNOWN_FAILURES: KnownFailure[] = [
  {
    server: "OpenAI",
    kind: "stop",
    pattern: /insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded/,
    sample: { status: 429, code: "project_spend_limit_exceeded", message: "The limit is reached." },
    fix: "The account's credit or spending limit is used up. Raise it.",
  },
  {
    server: "Anthropic",
    kind: "stop",
    pattern: /billing_error|credit balance is too low|specified API usage limits/,
    sample: { status: 400, message: "Your credit balance is too low" },
    fix: "The account's credit or spending limit is used up. Raise it.",
  },
  {
    server: "Anthropic",
    kind: "stop",
    pattern: /_spend_limit_reached/,
    sample: { status: 429, code: "enforced_spend_limit_reached", message: "The month's limit is reached." },
    fix: "The account's spending limit is used up. Raise it.",
  },
  {
    server: "Anthropic",
    kind: "refusal",
    pattern: /bound to a different conversation/i,
    sample: { status: 400, message: "The block is bound to a different conversation." },
    repair: "dropsBlocks",
  },
  {
    server: "OpenAI, Groq",
    kind: "over_allowance",
    pattern: /request too large.*Limit:? \d+, Requested:? \d+/is,
    sample: {
      status: 413,
      code: "rate_limit_exceeded",
      message: "Request too large for model on tokens per minute (TPM): Limit 8000, Requested 32840",
    },
    fix: "One request is more than the account may send in a minute. Raise its limit, or use another model.",
  },
  {
    server: "llama.cpp",
    kind: "crowded",
    pattern: /context size has been exceeded/i,
    sample: { status: 500, message: "Context size has been exceeded." },
    fix: "Other programs are filling the server's cache. Raise its --ctx-size, or run fewer requests at once.",
  },
  {
    server: "llama.cpp",
    kind: "overflow",
    pattern: /exceed_context_size_error|exceeds the available context size/i,
    sample: {
      status: 400,
      code: "exceed_context_size_error",
      message: "request (5000 tokens) exceeds the available context size (4096 tokens)",
    },
    promptAlone: true,
  },
  {
    server: "OpenAI Responses",
    kind: "overflow",
    pattern: /exceeds the context window/i,
    sample: {
      status: 400,
      code: "context_length_exceeded",
      message: "Your input exceeds the context window of this model.",
    },
    promptAlone: true,
  },
  {
    server: "vLLM",
    kind: "overflow",
    pattern: /max_tokens must be at least 1|longer than the maximum model length/i,
    sample: { status: 400, message: "max_tokens must be at least 1, got -5." },
    promptAlone: true,
  },
  {
    server: "SGLang",
    kind: "overflow",
    pattern: /longer than the model's context length|input length.{0,30}exceeds the maximum allowed length/i,
    sample: { status: 400, message: "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens)." },
    promptAlone: true,
  },
  {
    server: "Anthropic, Bedrock",
    kind: "overflow",
    pattern: /(prompt|input) is too long|too many input tokens/i,
    sample: { status: 400, message: "prompt is too long: 213462 tokens > 200000 maximum" },
    promptAlone: true,
  },
  {
    server: "Gemini",
    kind: "overflow",
    pattern: /input token count.{0,40}exceeds the maximum/i,
    sample: { status: 400, message: "The input token count (1196265) exceeds the maximum number of tokens allowed" },
    promptAlone: true,
  },
  {
    server: "xAI",
    kind: "overflow",
    pattern: /maximum prompt length is \d+/i,
    sample: {
      status: 400,
      message: "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
    },
    promptAlone: true,
  },
  {
    server: "DashScope",
    kind: "overflow",
    pattern: /range of input length should be/i,
    sample: { status: 400, message: "Range of input length should be [1, 98304]" },
    promptAlone: true,
  },
  {
    server: "OpenAI",
    kind: "overflow",
    pattern: /context_length_exceeded|reduce the length of the messages/i,
    sample: { status: 400, code: "context_length_exceeded", message: "Too long." },
  },
  {
    server: "vLLM, OpenRouter",
    kind: "overflow",
    pattern: /maximum context length|greater than max_model_len|maximum model length/i,
    sample: { status: 400, message: "This endpoint's maximum context length is 4096 tokens." },
  },
  {
    server: "Anthropic",
    kind: "overflow",
    pattern: /exceed context limit/i,
    sample: { status: 400, message: "input length and `max_tokens` exceed context limit: 199999 + 32768 > 200000" },
  },
  {
    server: "Moonshot",
    kind: "overflow",
    pattern: /exceeded model token limit/i,
    sample: { status: 400, message: "Your request exceeded model token limit: 262144" },
  },
  {
    server: "OpenAI, Azure",
    kind: "content_filter",
    pattern:
      /^[\w ]*\b(content_filter|content_policy_violation|invalid_prompt|(cyber|bio)_policy|misalignment_policy_violation)\b/,
    sample: { status: 400, code: "bio_policy", message: "This request was flagged." },
  },
  {
    server: "Anthropic",
    kind: "content_filter",
    pattern: /output blocked by content filtering policy/i,
    sample: { status: 400, message: "Output blocked by content filtering policy" },
  },
  {
    server: "OpenAI",
    kind: "length",
    pattern: /max_tokens or model output limit was reached/i,
    sample: {
      status: 400,
      message: "Could not finish the message because max_tokens or model output limit was reached.",
    },
  },
  {
    server: "Groq",
    kind: "malformed",
    pattern: /tool_use_failed|output_parse_failed/,
    sample: { status: 400, code: "output_parse_failed", message: "Parsing failed." },
  },
  {
    server: "llama.cpp, Ollama",
    kind: "malformed",
    pattern: /failed to parse (tool call|input at pos)|error parsing tool call/i,
    sample: { status: 500, message: "Failed to parse tool call arguments as JSON" },
  },
  {
    server: "Gemini",
    kind: "malformed",
    pattern: /MALFORMED_FUNCTION_CALL/,
    sample: { status: 500, code: "MALFORMED_FUNCTION_CALL", message: "The reply ended with an error." },
  },
  {
    server: "vLLM with Llama 3.1",
    kind: "refusal",
    pattern: /only supports single tool-calls at once/i,
    sample: { status: 400, message: "This model only supports single tool-calls at once!" },
    repair: "singleCalls",
  },
  {
    server: "Mistral",
    kind: "refusal",
    pattern: /unexpected role 'user' after role 'tool'/i,
    sample: { status: 400, message: "Unexpected role 'user' after role 'tool'" },
    repair: "alternates",
  },
  {
    server: "DeepSeek",
    kind: "refusal",
    pattern: /reasoning_content.{0,60}(must be passed back|is missing)|missing .?reasoning_content/i,
    sample: { status: 400, message: "The reasoning_content in the thinking mode must be passed back to the API." },
    repair: "blankReasoning",
    fix: "Set replay_reasoning to true in the model's entry in grid.yaml.",
  },
  {
    server: "OpenAI",
    kind: "refusal",
    pattern: /function tools with reasoning_effort/i,
    sample: {
      status: 400,
      param: "reasoning_effort",
      message: "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions.",
    },
    repair: "noEffortWithTools",
    fix: USE_RESPONSES,
  },
  {
    server: "OpenAI",
    kind: "stop",
    pattern:
      /only supported in v1\/responses|not supported in the v1\/chat\/completions|use (the )?(\/v1\/)?responses/i,
    sample: { status: 404, message: "This model is only supported in v1/responses and not in v1/chat/completions." },
    fix: USE_RESPONSES,
  },
  {
    server: "llama.cpp, others",
    kind: "refusal",
    pattern: /cannot use tools with stream|\bstream(ing)?\b.{0,40}(not |un)supported|not support stream/i,
    sample: { status: 500, message: "Cannot use tools with stream" },
    repair: "noStream",
  },
  {
    server: "vLLM",
    kind: "stop",
    pattern: /enable-auto-tool-choice/,
    sample: { status: 400, message: '"auto" tool choice requires --enable-auto-tool-choice' },
    fix: "Start vLLM with --enable-auto-tool-choice and --tool-call-parser.",
  },
  {
    server: "llama.cpp",
    kind: "stop",
    pattern: /requires --jinja/,
    sample: { status: 500, message: "tools param requires --jinja flag" },
    fix: "Start llama-server with --jinja.",
  },
  {
    server: "OpenAI, Azure, Anthropic",
    kind: "refused_tools",
    pattern: /\b(tools|functions)\W{1,3}\d+\W.{0,200}?description/s,
    sample: { status: 400, param: "tools[3].function.description", message: "string too long" },
    fix: "Shorten or change that tool's description.",
  },
];
