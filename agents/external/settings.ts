import { z } from "zod";
import { isSecret } from "../../system/secrets.js";
import { Files, WorkspacePath } from "./files.js";

const ComponentName = z
  .string()
  .refine(
    (name) =>
      /^(role|tool)\/\S+$/.test(name) || (name.startsWith("file/") && WorkspacePath.safeParse(name.slice(5)).success),
    "name a component role/<role>, tool/<tool>, tool/<tool>/<argument> or file/<path in the workspace>",
  );

/** An agent that is a program of the user's: an entry under `topologies`, or a file of its own. */
export const ExternalSettings = z
  .strictObject({
    schema: z.literal("promptgrid/agent@1").optional(),
    command: z
      .tuple([z.string()], z.string())
      .describe("The program and its arguments, with paths from this file's folder"),
    components: z
      .record(ComponentName, z.string())
      .default({})
      .describe("Each text to optimize, and the file that holds its baseline"),
    files: Files.default({}),
    workspace: z
      .enum(["folder", "sandbox", "inside"])
      .default("folder")
      .describe(
        "folder: the program gets a copy of the workspace. sandbox: commands are sent to the task's sandbox. inside: the program itself runs there",
      ),
    trusted: z
      .boolean()
      .default(false)
      .describe(
        "Runs the program outside the sandbox, with your rights. Only for one that runs no command from a model",
      ),
    include: z
      .array(z.string())
      .default([])
      .describe("Files and folders that the program needs, and that its command or code does not name"),
    ignore: z
      .array(z.string().min(1))
      .default([])
      .describe("Patterns of files that cannot change what it does, such as those that it writes"),
    pass_env: z.array(z.string()).default([]).describe("Further environment variables that the program may see"),
    timeout_seconds: z.number().positive().default(3600),
  })
  .refine(({ components, files }) => Object.keys({ ...components, ...files }).length > 0, {
    path: ["components"],
    message: "list at least one role/<role>, tool/<tool> or file/<path>",
  })
  .refine(({ workspace, trusted }) => workspace !== "inside" || !trusted, {
    path: ["trusted"],
    message: "with workspace: inside the program runs in the task's sandbox. Leave one of the two out",
  })
  .superRefine(({ workspace, trusted, pass_env }, context) => {
    const secret = trusted ? undefined : pass_env.find((name) => isSecret(name, process.env[name]));
    const fix = workspace === "inside" ? "" : ", or set trusted: true if the agent runs no command that a model wrote";
    const message = `${secret} is a key, which must not reach the sandbox and is of no use without a network. Leave it out${fix}`;
    if (secret) context.addIssue({ code: "custom", path: ["pass_env"], message });
  });
export type ExternalSettings = z.infer<typeof ExternalSettings>;
