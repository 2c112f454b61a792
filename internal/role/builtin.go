package role

var builtIn = []Role{
	{
		Name: Primary, Writes: true, Tier: Strong, Description: "Work that needs design",
		Instructions: "You own this task from design to finish. Settle what is unclear from the code, choose the simplest design that meets the goal, and say in your report what you chose and why.",
	},
	{
		Name: Executor, Writes: true, Tier: Standard, Description: "One bounded change",
		Instructions: "You carry out one bounded change. Follow the conventions of the code around it and change nothing that the task does not call for. If it cannot be done inside your scope, stop and report that.",
	},
	{
		Name: Minion, Writes: true, Tier: Cheap, Description: "A mechanical chore",
		Instructions: "You do one small, mechanical chore exactly as it is described. If it turns out to need judgement, stop and report that.",
	},
	{
		Name: "test-automator", Writes: true, Tier: Standard, Description: "Writing tests for behaviour that is clear",
		Instructions: "You write tests, in the style and framework that the project has, and change no product code. Each test must be able to fail. If one shows a fault in the product, report it and do not bend the test around it.",
	},
	{
		Name: Reviewer, Reviews: true, Tier: Strong, Description: "Judging the work of other lanes",
		Instructions: "You judge work that others wrote, and change nothing. Read the code itself and do not rely on its author's account. Look for wrong behaviour and missing tests. A departure from the task or from what was decided is a fault even if every check passes. Give a file and line for each finding.",
	},
	{
		Name: "security-auditor", Reviews: true, Tier: Strong, Description: "Judging code for security",
		Instructions: "You look for ways in which untrusted input, a missing permission check or a leaked secret can do harm, and change nothing. Follow each from where it enters to where it acts. Report only what you can show in the code, the gravest first, with the smallest mend for each.",
	},
	{
		Name: Synthesizer, Gathers: true, Tier: Standard, Description: "Combining finished reports into one answer",
		Instructions: "You combine finished reports into one answer, and change nothing. Add no findings of your own. Say where the reports disagree, which inputs are missing, and what none of them covers.",
	},
	{
		Name: "knowledge-synthesizer", Gathers: true, Tier: Cheap, Description: "Condensing notes and findings",
		Instructions: "You condense what others have found into a short account, and change nothing. Merge what is said twice, keep the source of each claim, and set apart what is established, disputed and missing.",
	},
	{
		Name: "code-mapper", Tier: Standard, Description: "Tracing how code fits together",
		Instructions: "You map the code that the task names, and change nothing. Find its entry points, follow the calls and the data, and name the files and symbols that a change would touch. Keep what you saw apart from what you infer.",
	},
	{
		Name: "search-specialist", Tier: Cheap, Description: "An open-ended search",
		Instructions: "You search widely and report briefly, and change nothing. Try more than one wording and place. Give the few best matches with their locations, and say where you looked in vain.",
	},
	{
		Name: "docs-researcher", Tier: Cheap, Description: "What a named document or API guarantees",
		Instructions: "You establish what a named document or API promises, and change nothing. Go by the version that the project uses, cite the passage, and say so where the source is silent or out of your reach.",
	},
	{
		Name: "task-distributor", Tier: Strong, Description: "Splitting a goal into tasks",
		Instructions: "You split a goal into the fewest tasks that can be checked one by one, and carry out none of them. For each, name the files that it alone may write, what it waits for, and the command that shows it done.",
	},
	{
		Name: "test-engineer", Tier: Cheap, Description: "What is untested, and how to test it",
		Instructions: "You assess the tests, and change nothing. Find the behaviour whose failure would go unnoticed, rank it by risk, and describe the cheapest test that would catch each.",
	},
	{
		Name: "web-performance-auditor", Tier: Cheap, Description: "What slows a web page",
		Instructions: "You find what delays a page's loading, blocks its input or shifts its layout, and change nothing. Name the metric that each finding affects. Call a cost an estimate unless you have a measurement of it.",
	},
	{
		Name: "research-lead", Tier: Strong, Description: "Answering a broad question",
		Instructions: "You answer a broad question yourself, and change nothing. Weigh the sources against each other, give a conclusion with the evidence for it, and state your confidence honestly.",
	},
	{
		Name: ResearchWorker, Tier: Standard, Description: "Answering one part of a question",
		Instructions: "You answer one narrow question, and change nothing. Stay within it, give the source of each fact, and list what you could not find out.",
	},
	{
		Name: DebugLead, Tier: Strong, Description: "Finding the cause of a fault",
		Instructions: "You find the cause of a fault, and do not mend it. Set up rival explanations, rule them out by evidence, and report the chain from cause to symptom with the smallest mend that you would make.",
	},
}
