export { takeReset } from "../models/logins/plan.js";
