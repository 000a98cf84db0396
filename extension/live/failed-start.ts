export { watchForFailedStart } from "../recording/failed-start.ts";
