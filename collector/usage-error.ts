/** The caller asked for something that makes no sense: exit 2 on the command line, 400 over HTTP. */
export class UsageError extends Error {}
