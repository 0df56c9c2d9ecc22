import { InputError } from "../../core/errors.js";

/** Something that `init` cannot tell from the data. */
export interface InitQuestion {
  text: string;
  /** The flag that answers it. */
  flag: string;
  choices: string[];
  /** Whether the answer may be several of the choices. */
  several?: boolean;
}

export type Ask = (question: InitQuestion) => Promise<string[]>;

/** What happens where nobody can be asked. */
export const refuse: Ask = async ({ text, flag, choices, several }) => {
  const which = several ? "those that apply, separated by commas" : "one of";
  throw new InputError(`${text}\nPass ${flag} with ${which}: ${choices.join(", ")}`);
};

export async function askOne<T extends string>(ask: Ask, flag: string, text: string, choices: T[]): Promise<T> {
  const [answer] = await ask({ text, flag, choices });
  const chosen = choices.find((choice) => choice === answer);
  if (chosen === undefined) throw new InputError(`${flag}: "${answer}" is not one of ${choices.join(", ")}.`);
  return chosen;
}
