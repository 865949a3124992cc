/** Who makes a call. Approvals, grants and rates are bound to `id`; `name` is for people. */
export interface Caller {
  id: string;
  name: string;
}
