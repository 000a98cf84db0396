export { type EndedReply, type ErrorReading, TaskObserver as TaskRecord } from "./task-observer.ts";
