import { limitsContract } from "../support/limits-contract.ts";
import { openSqlite } from "../support/sqlite.ts";

limitsContract(openSqlite);
