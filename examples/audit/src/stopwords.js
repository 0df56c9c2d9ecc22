// Generated.
export const STOPWORDS = ["a", "an", "the"];
