import * as vscode from "vscode";
import { NEVER_ABORTED } from "../../../base/abortable.ts";
import { failureOf } from "../../../base/errors.ts";
import { formatNumber } from "../../../base/text.ts";
import { resolveProviderServer } from "../../../models/access.ts";
import { listModels } from "../../../models/model-lists.ts";
import { type Provider, providerOf, PROVIDERS } from "../../../models/provider-list.ts";
import { parseModelId } from "../../../models/providers.ts";
import { reachServer } from "../../../models/remedies.ts";
import { withoutIcons } from "../messages.ts";
import { askText, createPicker, pickOne } from "../quick-input.ts";
import { writeUserSetting } from "../settings.ts";
import { chosenModel } from "./access.ts";
import { BILLING, isCopilot, isInternal } from "./copilot.ts";
import { EDITOR_PROVIDER, editorModelId } from "./editor-model.ts";
import { ProviderSetup } from "./provider-setup.ts";

/** `id` is a whole model id, or `PROVIDER/` when the name has yet to be typed. */
type ModelItem = vscode.QuickPickItem & { id?: string };

/** How long the picker waits for the editor's models before it shows the others. */
const EDITOR_MODELS_MS = 500;

const separator = (label: string): ModelItem => ({ label, kind: vscode.QuickPickItemKind.Separator });

/** Lets the person pick a model, and sets its provider up. False if they cancelled, which changes nothing. */
export async function selectModel(secrets: vscode.SecretStorage): Promise<boolean> {
  const picked = await pickModel();
  if (picked === undefined) return false;
  const provider = providerOf(picked);
  const setup = provider && new ProviderSetup(provider, secrets);
  const id = setup && !parseModelId(picked) ? await askForModelName(setup) : picked;
  if (id === undefined || (setup && !(await setup.complete(id)))) return false;
  await setup?.save();
  await writeUserSetting("model", id);
  return true;
}

function otherLabel({ label, listsModels }: Provider, hasSome: boolean): string {
  return listsModels ? `${label} models…` : `${hasSome ? "Another" : "An"} ${label} model…`;
}

function providerItems(current: string): ModelItem[] {
  return PROVIDERS.flatMap((provider) => {
    const own = providerOf(current) === provider ? parseModelId(current)?.name : undefined;
    const names = new Set([...provider.suggestedModels, ...(own ? [own] : [])]);
    return [
      separator(provider.label),
      ...[...names].map((name) => ({
        label: withoutIcons(name),
        description: provider.id,
        id: `${provider.id}/${name}`,
      })),
      { label: otherLabel(provider, names.size > 0), id: `${provider.id}/` },
    ];
  });
}

function editorItems(chats: vscode.LanguageModelChat[]): ModelItem[] {
  const items = chats
    .filter((chat) => !isInternal(chat))
    .map((chat) => ({
      label: withoutIcons(chat.name),
      description: chat.vendor,
      ...(isCopilot(chat) && { detail: BILLING }),
      id: editorModelId(chat),
    }));
  return items.length > 0 ? [separator("VS Code"), ...items] : [];
}

/** Model ids for the typed text: the text itself if it names a provider, or else that name at each provider. */
function typedItems(typed: string): ModelItem[] {
  if (typed === "") return [];
  const whole = providerOf(typed) !== undefined || parseModelId(typed)?.provider === EDITOR_PROVIDER;
  const ids = whole ? [typed] : PROVIDERS.map((provider) => `${provider.id}/${typed}`);
  return ids.map((id) => ({ label: "Use", description: withoutIcons(id), alwaysShow: true, id }));
}

async function pickModel(): Promise<string | undefined> {
  const current = chosenModel();
  const picker = createPicker<ModelItem>();
  Object.assign(picker, {
    placeholder: "Choose a model, or type any name",
    matchOnDescription: true,
    busy: true,
  });
  picker.show();

  let rows: ModelItem[] | undefined;
  let open = true;
  const fill = (): void => {
    if (!rows || !open) return;
    picker.items = [...rows, ...typedItems(picker.value.trim())].map((item) =>
      item.id === current ? { ...item, description: `${item.description} (current)` } : item,
    );
  };
  // Other extensions may have to start before they answer. Late models go last, so that no row moves under the pointer.
  const late = setTimeout(() => {
    rows = providerItems(current);
    fill();
  }, EDITOR_MODELS_MS);
  void Promise.allSettled([vscode.lm.selectChatModels()]).then(([chats]) => {
    clearTimeout(late);
    const fromEditor = chats.status === "fulfilled" ? editorItems(chats.value) : [];
    rows = rows ? [...rows, ...fromEditor] : [...fromEditor, ...providerItems(current)];
    if (open) picker.busy = false;
    fill();
  });

  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  picker.onDidChangeValue(fill);
  picker.onDidAccept(() => picker.selectedItems[0] && resolve(picker.selectedItems[0].id));
  picker.onDidHide(() => resolve(undefined));
  return promise.finally(() => {
    open = false;
    picker.dispose();
  });
}

/** Fetches the models of the provider that the person picked. Undefined if it needs a key and they gave none. */
async function listOf(setup: ProviderSetup): Promise<ModelItem[] | undefined> {
  const { provider } = setup;
  try {
    const models = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: `Asking ${provider.label} for its models` },
      async () => listModels(await resolveProviderServer(provider, setup.access), NEVER_ABORTED),
    );
    return models.map(({ name, window }) => ({
      label: withoutIcons(name),
      description: window ? `${formatNumber(window)} tokens` : "",
      id: `${provider.id}/${name}`,
    }));
  } catch (error) {
    if (failureOf(error).code !== "model_auth") return [];
    return (await setup.askForKey()) ? listOf(setup) : undefined;
  }
}

async function askForModelName(setup: ProviderSetup): Promise<string | undefined> {
  const { provider } = setup;
  if (!provider.defaultUrl && !(await setup.askForBaseUrl())) return undefined;
  const hasList = provider.listsModels || !provider.defaultUrl;
  const listed = hasList ? await listOf(setup) : [];
  if (listed === undefined) return undefined;
  if (listed.length > 0) {
    const options = { title: `${provider.label} models` };
    const picked = await pickOne<ModelItem>([...listed, { label: "Another name…", alwaysShow: true }], options);
    if (!picked || picked.id) return picked?.id;
  }
  const unlisted =
    provider.listsModels && listed.length === 0 ? ` ${provider.label} lists no model. ${reachServer(provider)}` : "";
  const name = await askText({
    title: `${provider.label} model`,
    prompt: `The model's name, as its API spells it.${unlisted}`,
    validateInput: (text) => (text.trim() === "" ? "Type a name." : undefined),
  });
  return name && `${provider.id}/${name.trim()}`;
}
