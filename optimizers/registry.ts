import type { Method } from "../core/lab.js";

export const methods: Record<string, () => Promise<Method>> = {
  gepa: async () => (await import("./published/gepa/index.js")).gepa,
  mipro: async () => (await import("./published/mipro/index.js")).mipro,
  mapro: async () => (await import("./published/mapro/index.js")).mapro,
  maspo: async () => (await import("./published/maspo/index.js")).maspo,
  hivemind: async () => (await import("./published/hivemind/index.js")).hivemind,
  mamut_gepa: async () => (await import("./published/mamut-gepa/index.js")).mamutGepa,
  maspob: async () => (await import("./published/maspob/index.js")).maspob,
  tavo: async () => (await import("./published/tavo/index.js")).tavo,
  race: async () => (await import("./pool/index.js")).pool,
  pool: async () => (await import("./pool/index.js")).pool,
  prune: async () => (await import("./prune/index.js")).prune,
  identity: async () => (await import("./identity/index.js")).identity,
  rewrite: async () => (await import("./rewrite/index.js")).rewrite,
};
