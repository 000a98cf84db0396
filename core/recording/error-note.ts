export { ERROR_NOTE_ENTRY } from "./notes.ts";
