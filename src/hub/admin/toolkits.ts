import { TalariaError } from "../../runtime/errors.ts";
import { DEFAULT_TOOLKIT, findToolkit, newToolkit, type ToolkitSettings } from "../governance.ts";
import type { Hub } from "../hub.ts";
import { editHub } from "./edit.ts";
import { checkName } from "./hub-file.ts";

export type ToolkitChanges = Partial<Omit<ToolkitSettings, "name" | "policies" | "applied">>;

/** Without `include`, it holds no tool. */
export async function createToolkit(hub: Hub, name: string, settings: ToolkitChanges): Promise<void> {
  checkName(name);
  await editHub(hub, ({ toolkits }) => {
    if (toolkits.some((toolkit) => toolkit.name === name)) {
      throw new TalariaError("toolkit_exists", `There is already a toolkit ${name}.`, {
        hint: `Change it with: talaria hub toolkit set ${name}`,
      });
    }
    toolkits.push({ ...newToolkit(name), ...settings });
  });
}

export async function changeToolkit(hub: Hub, name: string, changes: ToolkitChanges): Promise<void> {
  await editHub(hub, (draft) => Object.assign(findToolkit(draft, name), changes));
}

/** Its tokens, grants and approvals go with it. */
export async function removeToolkit(hub: Hub, name: string): Promise<void> {
  if (name === DEFAULT_TOOLKIT) {
    throw new TalariaError("toolkit_needed", `The toolkit ${name} cannot be removed.`, {
      hint: `To empty it, run: talaria hub toolkit set ${name} --include ""`,
    });
  }
  await editHub(hub, (draft) => draft.toolkits.splice(draft.toolkits.indexOf(findToolkit(draft, name)), 1));
}
