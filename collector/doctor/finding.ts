export interface Finding {
  status: "ok" | "warn" | "fail";
  check: string;
  message: string;
  fix: string | null;
}

export const ok = (check: string, message: string): Finding => ({ status: "ok", check, message, fix: null });
export const warn = (check: string, message: string, fix: string): Finding => ({ status: "warn", check, message, fix });
export const fail = (check: string, message: string, fix: string): Finding => ({ status: "fail", check, message, fix });
