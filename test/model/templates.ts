// The smallest models come with a chat template that has no place for tools, and both servers then refuse or drop
// them. These are ChatML with tools, in each server's template language.

const HOW_TO_CALL = 'To call one, answer with {"name": NAME, "arguments": {...}}';

/** Ollama learns from the template what a call looks like. With no tag around it, that is plain JSON. */
export const OLLAMA_TEMPLATE = `<|im_start|>system
{{ .System }}{{ if .Tools }}

Your tools:
{{ range .Tools }}{{ json .Function }}
{{ end }}${HOW_TO_CALL}.{{ end }}<|im_end|>
{{ range .Messages }}{{ if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}{{ end }}{{ end }}<|im_end|>
{{ else if ne .Role "system" }}<|im_start|>user
{{ if eq .Role "tool" }}Result: {{ end }}{{ .Content }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
`;

export const LLAMA_TEMPLATE = String.raw`{%- for message in messages %}
{{- '<|im_start|>' + ('user' if message.role == 'tool' else message.role) + '\n' }}
{%- if message.role == 'tool' %}{{ 'Result: ' }}{% endif %}
{{- message.content or '' }}
{%- if loop.first and tools %}
{{- '\n\nYour tools:\n' }}
{%- for tool in tools %}{{ tool.function | tojson }}{{ '\n' }}{% endfor %}
{{- '${HOW_TO_CALL} between <tool_call> and </tool_call>.' }}
{%- endif %}
{%- for call in message.tool_calls or [] %}
{{- '<tool_call>{"name": "' + call.function.name + '", "arguments": ' }}{{ call.function.arguments | tojson }}{{ '}</tool_call>' }}
{%- endfor %}
{{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`;
