import { z } from "zod";
import { CLEAN_ENV, type Sandbox, type ShellSpec } from "../sandbox.js";

/** An image that is on this machine. */
export const Image = z.object({
  name: z.string(),
  digest: z.string(),
  /** What the runtime starts it by. */
  handle: z.string(),
  /** The disk that removing it would free. An image that the user already had counts for none, and is never removed. */
  bytes: z.number(),
  /** The size of each layer, where images share them on disk. */
  layers: z.record(z.string(), z.number()).optional(),
  /** The variables that it sets, each as NAME=value. */
  env: z.array(z.string()).optional(),
});
export type Image = z.infer<typeof Image>;

/** The official images are built for x86-64 alone. Another machine must ask for that, and emulate it. */
export const ARCHITECTURE = "amd64";

export interface ImageRequest {
  name: string;
  /** A short name, for a file that holds the image. */
  label: string;
}

/** A program that runs container images. `folder` is the image's own, in the store. */
export interface ImageRuntime {
  name: string;
  /** Fetches an image unless the user has it. `folder` is still a draft, and will be renamed. */
  fetch(request: ImageRequest, folder: string, signal: AbortSignal): Promise<Image>;
  /** False if the image was removed or replaced behind the store's back. */
  has(image: Image, folder: string): Promise<boolean>;
  sandbox(image: Image, folder: string): Sandbox;
  /** Frees what lies outside the image's folder. */
  remove?(image: Image): Promise<void>;
}

/** The arguments of `env` that replace all that an image or a runtime has set. */
export function cleanVariables(spec: ShellSpec): string[] {
  return ["-i", ...Object.entries({ ...CLEAN_ENV, ...spec.env }).map(([name, value]) => `${name}=${value}`)];
}

/** The part of our environment that a launcher needs. */
export function launcherEnv(own: RegExp): NodeJS.ProcessEnv {
  const usual = /^(PATH|HOME|USER|TMPDIR|LD_LIBRARY_PATH|XDG_\w+|DBUS_SESSION_BUS_ADDRESS)$/;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => usual.test(name) || own.test(name)));
}
