import { invalidRequest } from "../platform/http/problem.ts";

/** A refusal of one field that no schema can judge alone. It has the form of a schema's, so a form shows it in place. */
export const invalidField = (field: string, message: string) => invalidRequest([{ field, message }]);
