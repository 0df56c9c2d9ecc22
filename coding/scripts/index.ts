import { quote } from "shlex";
import { readAsset } from "../../system/assets.js";

/** One of this folder's bash scripts, after lines that export its inputs. */
export function script(name: string, inputs: Record<string, string> = {}): string {
  const exports = Object.entries(inputs).map(([variable, value]) => `export ${variable}=${quote(value)}`);
  return [...exports, readAsset(`coding/scripts/${name}.sh`)].join("\n");
}
