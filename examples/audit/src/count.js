import { STOPWORDS } from "./stopwords.js";

export function count(text) {
  return text.split(/\s+/).filter((word) => word && !STOPWORDS.includes(word)).length;
}
