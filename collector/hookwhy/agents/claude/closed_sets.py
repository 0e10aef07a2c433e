"""Claude Code's closed sets, from its payloads, its `--settings-schema` and the tool types in its package."""

from hookwhy.agents.common.closed_sets import COMMON_REPLY_KEYS, ClosedSets, by_key, names

_TOOL_EVENTS = "PreToolUse PostToolUse PostToolUseFailure PermissionRequest PermissionDenied PreSkillShellCommand"
_PAYLOADS = {
    _TOOL_EVENTS: "tool_name tool_input tool_use_id mcp_server",
    "PostToolUse": "tool_response duration_ms",
    "PostToolUseFailure": "error is_interrupt duration_ms",
    "PermissionRequest": "permission_suggestions",
    "PermissionDenied SessionEnd": "reason",
    "PreSkillShellCommand": "command_name command_source invoked_by",
    "PostToolBatch": "tool_calls",
    "SessionStart": "source context_tokens estimated_cache_write_usd prompt_cache_likely_expired",
    "SessionStart UserPromptSubmit": "session_title source seconds_since_last_response",
    "Setup PreCompact PostCompact": "trigger",
    "PreCompact": "custom_instructions",
    "PostCompact": "compact_summary",
    "InstructionsLoaded": "file_path load_reason memory_type globs trigger_file_path parent_file_path",
    "UserPromptSubmit": "prompt",
    "UserPromptExpansion": "prompt command_args command_name command_source expansion_type",
    "MessageDisplay": "delta final index message_id turn_id",
    "Notification": "message title notification_type",
    "SubagentStart": "",
    "Stop SubagentStop": "stop_hook_active last_assistant_message background_tasks session_crons",
    "SubagentStop": "agent_transcript_path",
    "StopFailure": "error error_details last_assistant_message",
    "Interrupt": "reason source via",
    "TaskCreated TaskCompleted": "task_id task_subject task_description teammate_name team_name",
    "PreModelSwitch PostModelSwitch": "from_model to_model requested_model source cache_ttl context_tokens pricing "
    "estimated_cache_write_usd prompt_cache_warm",
    "Elicitation ElicitationResult": "mcp_server_name mode elicitation_id",
    "Elicitation": "message url requested_schema",
    "ElicitationResult": "action content",
    "ConfigChange": "source file_path",
    "CwdChanged": "old_cwd new_cwd",
    "FileChanged": "file_path event",
    "WorktreeCreate": "name",
    "WorktreeRemove": "worktree_path",
}
_EVERY_PAYLOAD = (
    "hook_event_name session_id transcript_path cwd scratchpad_dir prompt_id permission_mode agent_id agent_type "
    "model effort context_window"
)
_STATUS_LINE = {  # from real payloads, and from the prompt of its statusline-setup agent
    "": "session_id session_name prompt_id transcript_path cwd scratchpad_dir model workspace version output_style "
    "cost context_window exceeds_200k_tokens effort thinking fast_mode rate_limits prompt_cache vim agent agent_id "
    "agent_type pr remote worktree",
    "model": "id display_name",
    "workspace": "current_dir project_dir added_dirs git_worktree repo",
    "cost": "total_cost_usd total_duration_ms total_api_duration_ms total_lines_added total_lines_removed",
    "context_window": "total_input_tokens total_output_tokens context_window_size current_usage used_percentage "
    "remaining_percentage",
}
_INPUTS = {
    "Bash": "command timeout description run_in_background dangerouslyDisableSandbox",
    "Edit": "file_path old_string new_string replace_all",
    "MultiEdit": "file_path edits",
    "Write": "file_path content",
    "Read": "file_path offset limit pages allow_large",
    "Glob": "pattern path",
    "Grep": "pattern path glob output_mode -B -A -C context -n -i -o type head_limit offset multiline",
    "NotebookEdit": "notebook_path cell_id new_source cell_type edit_mode",
    "WebFetch": "url prompt offset",
    "WebSearch": "query allowed_domains blocked_domains",
    "Agent": "description prompt subagent_type model effort run_in_background name team_name mode isolation",
    "TodoWrite": "todos",
    "Skill": "skill args",
}
_RESULTS = {
    "Bash": "stdout stderr rawOutputPath interrupted isImage backgroundTaskId backgroundedByUser timedOutAfterMs "
    "backgroundCwdHint backgroundEndsWithFinalResponse backgroundWakesOwner dangerouslyDisableSandbox "
    "returnCodeInterpretation noOutputExpected structuredContent persistedOutputPath persistedOutputSize "
    "staleReadFileStateHint ghRateLimitHint gitOperation",
    "Edit MultiEdit Write": "filePath originalFile structuredPatch userModified gitDiff staged",
    "Edit": "oldString newString replaceAll",
    "Write": "type content",
}
_HANDLERS = {  # the schema leaves out the two keys that start with "rewake"
    "command": "command args shell onFailure async asyncRewake rewakeMessage rewakeSummary",
    "prompt": "prompt model continueOnBlock",
    "agent": "prompt model",
    "http": "url headers allowedEnvVars onFailure",
    "mcp_tool": "server tool input onFailure",
}
_WITHOUT_CONVERSATION = (
    "SessionStart Setup SessionEnd Notification PreCompact PostCompact StopFailure InstructionsLoaded ConfigChange "
    "CwdChanged FileChanged WorktreeCreate WorktreeRemove Elicitation ElicitationResult DirectoryAdded MessageDisplay "
    "PreModelSwitch PostModelSwitch SubagentStart"
)
_SETTINGS = """
    $schema additionalMarketplaces advisorModel agent agentPushNotifEnabled allowAllClaudeAiMcps
    allowClaudeInChromeWithManagedMcp allowManagedHooksOnly allowManagedMcpServersOnly
    allowManagedPermissionRulesOnly allowNestedModelAccessUnderForceLogin allowedChannelPlugins
    allowedHttpHookUrls allowedMarketplaces allowedMcpServers allowedProviders alwaysThinkingEnabled apiKeyHelper
    appendPlugins askUserQuestionTimeout attribution attributionProject attributionProjectPolicy
    autoCompactEnabled autoCompactWindow autoContinueAtUsageLimit autoDreamEnabled autoMemoryDirectory
    autoMemoryEnabled autoMode autoScrollEnabled autoUpdatesChannel autoUploadSessions availableModels
    availableModelsMatch awsAuthRefresh awsCredentialExport axScreenReader bashEditDiffEnabled bashOutputMaxChars
    blockedMarketplaces channelsEnabled claudeMd claudeMdExcludes cleanupPeriodDays companyAnnouncements
    crossSessionInbound customHeadersHelper daemonColdStart defaultShell defaultView deniedMcpServers deniedModels
    desktopMcpServersListScope desktopSessionCleanupPeriodDays dialogExpiry disableAgentView disableAllHooks
    disableArtifact disableAutoMode disableBundledSkills disableClaudeAiConnectors disableCommandPluginSources
    disableDeepLinkRegistration disableDirectMcpSkills disableMcpEvents disableRemoteControl disableReplyCheck
    disableSideloadFlags disableSkillShellExecution disableWindowsBashCommandSplit disableWorkflows
    disabledMcpjsonServers downloadsMirrorUrl editorMode effortLevel emojiCompletionEnabled
    enableAllProjectMcpServers enableArtifact enableWorkflows enabledMcpjsonServers enabledPlugins
    enforceAvailableModels env extraKnownMarketplaces fallbackModel fastMode fastModePerSessionOptIn
    feedbackDrafts feedbackSurveyRate fileCheckpointingEnabled fileSuggestion footerLinksRegexes
    forceLoginGatewayUrl forceLoginMethod forceLoginOrgUUID forceRemoteSettingsRefresh gatewayInternalNetworks
    gcpAuthRefresh hooks httpHookAllowedEnvVars idleCompaction includeCoAuthoredBy includeGitInstructions
    inferenceIdpOidc inputNeededNotifEnabled isolatePeerMachines keybindingFlavor language lockedEffortLevel
    managedMcpServers managedSourcesBehavior maxEffortLevel maxProseWidth minimumVersion model modelOverrides
    modelPicker modelPricing modelSettings otelHeadersHelper outputStyle parentSettingsBehavior permissions
    plansDirectory pluginConfigs pluginRedirects pluginSuggestionMarketplaces pluginTrustMessage policyHelper
    prUrlTemplate precomputeCompactionEnabled preferredNotifChannel prefersReducedMotion prependPlugins
    processWrapper promptCacheTtl promptSuggestionEnabled proxyAuthHelper remote remoteControlAtStartup
    requiredMaximumVersion requiredMinimumVersion respectGitignore respondToBashCommands sandbox
    showClearContextOnPlanAccept showMessageTimestamps showThinkingSummaries showTurnDuration
    skillListingBudgetFraction skillListingMaxDescChars skillOverrides skipAutoPermissionPrompt
    skipDangerousModePermissionPrompt skipWebFetchPreflight spellcheck spinnerTipsEnabled spinnerTipsOverride
    spinnerVerbs sshConfigs sshHostCommands statusLine strictKnownMarketplaces strictPluginOnlyCustomization
    subagentPromptCacheTtl subagentStatusLine switchModelsOnFlag syncClaudeAiPlugins syncClaudeAiSkills
    syntaxHighlightingDisabled taskOutputMaxChars teammateMode terminalProgressBarEnabled terminalTitleFromRename
    theme timeFormat timeZone todoFeatureEnabled tui ultracode useAutoModeDuringPlan verbose viewMode
    vimInsertModeRemaps voice voiceEnabled wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled
    workflowSizeGuideline worktree wslInheritsWindowsSettings
"""

SETS = ClosedSets(
    payload_fields=by_key(_PAYLOADS, _EVERY_PAYLOAD),
    command_fields={"StatusLine": {key: names(group) for key, group in _STATUS_LINE.items()}},
    tool_inputs=by_key(_INPUTS),
    absolute_path="file_path",
    subagent_transcript="agent_transcript_path",
    transcript_message="message",
    tool_results=by_key(_RESULTS),
    reply_keys=names(COMMON_REPLY_KEYS, "terminalSequence async asyncTimeout"),
    # As instructions for the summary, as part of the output of /compact, and as the new path.
    reads_stdout=names("PreCompact PostCompact WorktreeCreate"),
    variables=names(
        "CLAUDE_PROJECT_DIR CLAUDE_PID CLAUDE_EFFORT CLAUDECODE CLAUDE_CODE_SESSION_ID CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_REMOTE",
    ),
    event_variables=by_key({"SessionStart Setup CwdChanged FileChanged": "CLAUDE_ENV_FILE"}),
    plugin_variables=names("CLAUDE_PLUGIN_ROOT CLAUDE_PLUGIN_DATA"),
    settings_keys=names(_SETTINGS),
    group_keys=names("matcher hooks"),
    handler_keys=by_key(_HANDLERS, "type if timeout statusMessage once"),
    unusable_types=by_key(
        {_WITHOUT_CONVERSATION: "prompt agent", "PermissionRequest": "agent", "SessionStart Setup": "http"}
    ),
    needs_reply={"WorktreeCreate": "a hook here replaces git, and no worktree is made unless it prints the new path"},
    plugin_tool_prefix="mcp__plugin_{plugin}_{server}__",
    plugin_subagents="agents/{name}.md",
    hookless_flags=names("--bare --safe-mode --settings --setting-sources --restricted"),
)
