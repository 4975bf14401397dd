# Reads a JSON list of scripts, and prints what PowerShell's own parser finds in each. It runs none of them.
using namespace System.Management.Automation.Language

$ErrorActionPreference = 'Stop'

function Get-Words($element) {
  if ($element -is [ArrayLiteralAst]) { $element.Elements | ForEach-Object { Get-Words $_ } }
  elseif ($element -is [StringConstantExpressionAst]) { $element.Value }
  elseif ($element -is [ConstantExpressionAst] -or $element -is [CommandParameterAst]) { $element.Extent.Text }
  else { "computed: $($element.Extent.Text)" }
}

$readings = foreach ($text in [Console]::In.ReadToEnd() | ConvertFrom-Json -DateKind String) {
  $errors = $null
  $nodes = @([Parser]::ParseInput($text, [ref]$null, [ref]$errors).FindAll({ $true }, $true))
  @{
    parses = $errors.Count -eq 0
    kinds = @($nodes.ForEach({ $_.GetType().Name }))
    commands = @($nodes.Where({ $_ -is [CommandAst] }).ForEach({
      @{
        words = @($_.CommandElements | ForEach-Object { Get-Words $_ })
        isPiped = $_.Parent.PipelineElements[0] -ne $_
      }
    }))
    outputs = @($nodes.Where({ $_ -is [FileRedirectionAst] -and $_.Location.Extent.Text -ne '$null' }).ForEach({ Get-Words $_.Location }))
    assigned = @($nodes.Where({ $_ -is [AssignmentStatementAst] }).ForEach({ $_.Left.Extent.Text }))
  }
}
ConvertTo-Json -InputObject @($readings) -Depth 5 -Compress -EscapeHandling EscapeNonAscii
