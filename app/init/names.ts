// What people call their columns.

import { columnKey } from "../../data/record.js";

function named(...lists: string[]): (column: string) => boolean {
  const pattern = new RegExp(`^(?:${lists.join(" ").replaceAll(" ", "|")})$`, "u");
  return (column) => pattern.test(columnKey(column));
}

export const isPicture = named(
  "(?:decoded)?(?:image|img|picture|photo|screenshot|figure|scan)s?(?:\\d|path|file|url)?",
);

export const isGroup = named(
  "(?:group|conversation|conv|dialog(?:ue)?|chat|thread|session|customer|client|user|account|patient|author)(?:id|key|number)?",
  "(?:passage|document|doc|article|story|paragraph|context|cluster|source)id",
);

export const isId = named(
  "id uid uuid key idx index qid guid (?:row|example|question|ticket|instance|task|item|sample|unique)id",
);

const isLabel = named("(?:gold|true)?labels?(?:text|names?)? 标签");
const isKind = named("categor(?:y|ies) class(?:es)? intents? queue sentiment topics? tags emotions? 类别 分类");

/** The surest first. Beside a `reference`, an `answer` or an `output` is what some model said. */
export const ANSWER_NAMES = [
  named(
    "expected(?:answers?|outputs?|response|result|label|value)? ideal(?:answer|output)? targets? groundtruths?(?:answer)?",
    "(?:reference|gold|golden)(?:s|answers?|outputs?|label)? (?:correct|right|final|true)(?:answers?|option|label) answerkey 标准答案",
  ),
  (column: string): boolean =>
    isLabel(column) ||
    named(
      "ans answers? answer(?:index|idx) 答案 回答 正解 정답 réponse antwort respuesta resposta risposta odpowiedź ответ cevap",
    )(column),
  (column: string): boolean =>
    named("outputs? completion response solution")(column) || /^outputs?_(?!tokens|cost|id|length)/i.test(column),
  isKind,
];

export function isClassName(column: string): boolean {
  return isLabel(column) || isKind(column);
}

export const holdsSet = named("labels(?:text|names)? labelnames categories classes intents topics tags emotions");
export const holdsAlternatives = named(
  "ideal targets? answers aliases references (?:gold|golden|reference|correct)answers",
);

export const isQuestion = named(
  "questions? (?:user)?inputs? prompt query problem(?:statement)? text message ticket body sentence instruction utterance",
  "review tweet comment content (?:question)?stem (?:question|input|review)text 问题 题目 文本 質問 질문 frage pregunta pergunta domanda pytanie вопрос soru",
);
/** What a question may need beside it. */
export const isSupport = named(
  "(?:retrieved)?contexts? passage documents? article paragraph story dialogue premise hypothesis subject title schema",
  "(?:sentence|question|text)[12ab] claim evidence language",
);
/** What is about a row, or gives its answer away. */
export const isAside = named(
  "explanation rationale reasoning cot (?:worked|canonical)?solution notes? difficulty level source(?:url|name)? url type",
  "meta(?:data)?(?:\\..*)? (?:created|updated|modified)(?:at|by|on) timestamp date status split unnamed:0 score annotator author",
  "(?:model|actual|predicted|generated)(?:output|answer|response)? prediction dataset(?:name)? attachments? comments 解析",
);

/** A reference to some other record. */
export function isKey(column: string): boolean {
  return /(?:^|[ _.-])(?:id|uuid|idx)$/i.test(column) || /[a-z]I[dD]$/.test(column);
}

export const isOptionList = named("choices options endings answerchoices 选项");

/** The place of a column such as `B`, `option_b` or `choice2` among its kind. */
export function optionPlace(column: string): number | undefined {
  const [, letter, number] =
    /^(?:(?:option|choice|answer|op|选项)?([a-j])|(?:option|choice|ending|sol)(\d))$/.exec(columnKey(column)) ?? [];
  return letter ? letter.charCodeAt(0) - 97 : number ? Number(number) : undefined;
}

/** Objects whose every field is for the model. */
export const holdsInputs = named("inputs? vars");
/** A field of the input, as tracing tools flatten it: `inputs.question` or `input_question`. */
export function isInputField(column: string): boolean {
  return /^(?:inputs?|vars)[._](?!(?:tokens|cost|ids?|length)$)/i.test(column);
}
/** The field of an object that is its point. */
export const isCore = named("answers? outputs? text value content aliases label result response");

/** What a model once said, in a log. */
export const isReply = named(
  "(?:model|assistant|bot|ai|llm|agent|generated|actual)?(?:response|reply|answer|output|completion) assistant",
);
export const isRating = named(
  "(?:user|human|customer)?(?:ratings?|thumbs?(?:up)?|feedback|vote|liked?|helpful|score|stars|reaction|satisfied|csat)(?:value|score|type|rating|key)?",
);
export const isComment = named(
  "(?:user|human|feedback|rating|reviewer)?(?:comments?|feedback|reason|notes?|complaint|explanation|remarks?)(?:text)?",
);
