import { shellWord } from "./shell.ts";

export interface SessionPlace {
  /** Where pi ran. */
  folder: string;
  file: string;
}

/**
 * Opens the session from any folder. By its id alone, pi would fork it into the current one, or not find it at all.
 * It holds paths, so it is for this machine only.
 */
export const resumeCommand = ({ folder, file }: SessionPlace): string =>
  `cd ${shellWord(folder)} && pi --session ${shellWord(file)}`;
