// The smallest models come with a chat template that has no place for tools, and both servers then refuse or drop
// them. These are ChatML with tools, in each server's template language.

const CALL = '{"name": NAME, "arguments": {...}}';

/**
 * Ollama learns from the template what a call looks like: `around` is what comes before and after it. The tools come
 * first, so that its cache keeps them from one workspace to the next.
 */
const ollamaTemplate = ([before, after]: string[], result: string) => `<|im_start|>system
{{ if .Tools }}You have access to the following tools:
<tools>[{{ range $i, $tool := .Tools }}{{ if $i }}, {{ end }}{{ json $tool }}{{ end }}]</tools>

To call one, answer with ${before}${CALL}${after}

{{ end }}{{ .System }}<|im_end|>
{{ range .Messages }}{{ if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}${before}{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}{{ end }}${after}{{ end }}<|im_end|>
{{ else if ne .Role "system" }}<|im_start|>user
{{ if eq .Role "tool" }}${result}{{ else }}{{ .Content }}{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
`;

/** A model that is held to a JSON format can write no tag around its call. */
export const OLLAMA_PLAIN_TEMPLATE = ollamaTemplate(["", ""], "Result: {{ .Content }}");

/**
 * The form in which SmolLM2 learnt to make calls. It never learnt what comes after one, and repeats the call for ever
 * unless it is told to answer.
 */
export const OLLAMA_TAGGED_TEMPLATE = ollamaTemplate(
  ["<tool_call>[", "]</tool_call>"],
  "The tool was run, and gave this result:\n{{ .Content }}\n\nNow answer my request from that result, in plain words.",
);

export const LLAMA_TEMPLATE = String.raw`{%- for message in messages %}
{{- '<|im_start|>' + ('user' if message.role == 'tool' else message.role) + '\n' }}
{%- if message.role == 'tool' %}{{ 'Result: ' }}{% endif %}
{{- message.content or '' }}
{%- if loop.first and tools %}
{{- '\n\nYour tools:\n' }}
{%- for tool in tools %}{{ tool.function | tojson }}{{ '\n' }}{% endfor %}
{{- 'To call one, answer with ${CALL} between <tool_call> and </tool_call>.' }}
{%- endif %}
{%- for call in message.tool_calls or [] %}
{{- '<tool_call>{"name": "' + call.function.name + '", "arguments": ' }}{{ call.function.arguments | tojson }}{{ '}</tool_call>' }}
{%- endfor %}
{{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`;
