# Models that genai-prices does not list yet, in dollars for a million tokens. The figures are from LiteLLM 1.115.1.
anthropic:
  claude-fable-5-2: { input: 8, cached: 0.2, cache_write: 10, output: 40 }
openai:
  gpt-6.3-astra: &astra
    { input: 8, cached: 0.4, cache_write: 10, output: 40, tiers: [{ above: 272000, input: 16, cached: 0.8, cache_write: 20, output: 60 }] }
  gpt-6.2-astra: *astra
  gpt-6.2-sol:
    { input: 2, cached: 0.1, cache_write: 2.5, output: 10, tiers: [{ above: 272000, input: 4, cached: 0.2, cache_write: 5, output: 15 }] }
  gpt-6.1-terra:
    { input: 1, cached: 0.05, cache_write: 1.25, output: 5, tiers: [{ above: 272000, input: 2, cached: 0.1, cache_write: 2.5, output: 7.5 }] }
google:
  gemini-4-carbon: { input: 4, cached: 0.2, output: 20 }
  gemini-4-hydrogen: { input: 1.5, cached: 0.075, output: 7.5 }
  gemini-4-neon: { input: 3, cached: 0.15, output: 15 }
