// Why a model made no tool call: the server's template, the server's parser, or the model itself.
import { toolCalledInText } from "../../agents/reminders.js";
import type { ChatReply, FunctionSchema, Message } from "../../core/chat.js";
import { Paused } from "../../core/errors.js";
import type { Model } from "../../models/client.js";

export const PROBE_TOOL: FunctionSchema = {
  name: "get_weather",
  description: "Gives the weather in a city.",
  parameters: {
    type: "object",
    properties: { city: { type: "string", description: "Its name." } },
    required: ["city"],
  },
};
const LONG_NAME = "one two three four five six seven eight nine ten";

export type ServerKind = "local" | "llama.cpp" | "ollama" | "vllm" | "sglang" | "unknown";

const TEMPLATE_FIXES: Record<ServerKind, string> = {
  local:
    "Name a template that does as chat_template in the model's entry. See docs/reference/models.md#chat-templates.",
  "llama.cpp": "Start llama-server with --jinja, and --chat-template-file with a template that does.",
  ollama: "Use a model that Ollama lists with tools, or give its Modelfile a TEMPLATE that uses .Tools and .ToolCalls.",
  vllm: "Start vLLM with --chat-template and one of its tool templates.",
  sglang: "Start SGLang with --chat-template and a template that does.",
  unknown: "Give the server a chat template that does.",
};
const PARSER_FIXES: Record<ServerKind, string> = {
  local:
    "llama.cpp reads calls in the form that the template shows. Name the model's own as chat_template in its entry.",
  "llama.cpp":
    "Start llama-server with --jinja, and --chat-template-file with the template that the model was trained on.",
  ollama: "Give its Modelfile a TEMPLATE whose .ToolCalls has the form that the model writes.",
  vllm: "Start vLLM with --enable-auto-tool-choice and the --tool-call-parser that suits the model.",
  sglang: "Start SGLang with the --tool-call-parser that suits the model.",
  unknown: "Turn on the server's tool-call parser; on vLLM, pass --enable-auto-tool-choice and --tool-call-parser.",
};

/** A template that drops a part of a request gives itself away: the part adds nothing to the count of tokens read. */
async function droppedByTemplate(
  model: Model,
  messages: Message[],
  reply: ChatReply,
): Promise<string | null | undefined> {
  const tokensRead = async (sent: Message[], tools: FunctionSchema[]): Promise<number | null> =>
    (await model.chat({ messages: sent, tools, seed: 0, sampling: { max_tokens: 16, thinking: false } })).usage.input;
  const afterCall = (city: string): Message[] => [
    ...messages,
    {
      role: "assistant",
      content: "",
      calls: [{ id: "call00001", name: PROBE_TOOL.name, arguments: JSON.stringify({ city }) }],
    },
    { role: "tool", call_id: "call00001", content: "Rain." },
  ];
  if (!reply.usage.input) return undefined;
  // Asking for no thinking can change the count by a token or two. A tool's schema adds dozens.
  if (reply.usage.input - Number(await tokensRead(messages, [])) < 10) return "the tools";
  const [short, long] = [
    await tokensRead(afterCall("Oslo"), [PROBE_TOOL]),
    await tokensRead(afterCall(LONG_NAME), [PROBE_TOOL]),
  ];
  return short === long ? "tool calls" : null;
}

/** `reply` is the model's answer to `messages` with the probe's tool, and holds no call. */
export async function explainNoCall(
  model: Model,
  server: ServerKind,
  messages: Message[],
  reply: ChatReply,
): Promise<{ text: string; fix: string }> {
  const dropped = await droppedByTemplate(model, messages, reply).catch((error: unknown) => {
    if (!(error instanceof Paused)) throw error;
  });
  if (dropped) {
    const text = `it answers, but made no tool call: its chat template does not render ${dropped}.`;
    return { text, fix: TEMPLATE_FIXES[server] };
  }
  if (toolCalledInText(reply.message.content, [PROBE_TOOL.name])) {
    const text = "it answers, but made no tool call: it wrote one as text, and the server did not read it.";
    return { text, fix: PARSER_FIXES[server] };
  }
  const trained = "Tasks with tools and centralized teams need that. Use a model that is trained for tools.";
  return dropped === null
    ? { text: "it answers, but made no tool call, although its chat template renders tools and calls.", fix: trained }
    : { text: "it answers, but made no tool call.", fix: `${trained} ${PARSER_FIXES[server]}` };
}
