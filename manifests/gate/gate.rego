# The gate of `berth lint --rules`, for conftest:
#
#   conftest test --combine --policy manifests/gate --data manifests/gate/rules.yaml FILE...
#
# It reads Berth's ReplicaSchedulingPreference and PropagationPolicy, and Karmada's
# PropagationPolicy and ClusterPropagationPolicy. It does not check that they are well formed.
package main

import rego.v1

deny contains "run conftest with --combine, so that policies and workloads are seen together" if {
	not is_array(input)
}

deny contains "there are neither rules nor protectedLabels; name the rules file with --data" if {
	not data.rules[0]
	not data.protectedLabels[0]
}

deny contains message if {
	some [rule, policy, workload] in unmet
	matches(rule.workloads, workload.labels)
	message := sprintf(
		"rule %s: %s may run only in clusters with %s; add that to %s as a required affinity or selector",
		[rule.name, title(workload), describe(rule.clusters), title(policy)],
	)
}

warn contains message if {
	some [rule, _, workload] in unmet
	workload.absent
	not matches(rule.workloads, workload.labels)
	message := sprintf(
		"rule %s cannot be checked without the labels of %s; add its manifest to the input",
		[rule.name, title(workload)],
	)
}

deny contains message if {
	some policy in policies
	some key in policy.spread_keys
	key in data.protectedLabels
	not demands(policy, {"key": key, "operator": "Listed"})
	message := sprintf(
		"%s: spreading over the protected label %s sends replicas to every value of it; add a required clusterAffinity that lists the values allowed",
		[title(policy), key],
	)
}

unmet contains [rule, policy, workload] if {
	some policy in policies
	some rule in data.rules
	some wanted in requirements(rule.clusters)
	not demands(policy, wanted)
	some workload in (present | absent)
	some selector in policy.selectors
	selects(policy, selector, workload)
}

# Whether every cluster that the policy may use, present or future, meets `wanted`.
demands(policy, wanted) if {
	some has in policy.required
	implies(has, wanted)
}

demands(policy, wanted) if {
	count(policy.tiers) > 0
	every tier in policy.tiers {
		some has in tier
		implies(has, wanted)
	}
}

implies(has, wanted) if {
	has.key == wanted.key
	has.operator == "In"

	# A cluster that is in one zone may be in any other too.
	[wanted.key, wanted.operator] != ["topology.kubernetes.io/zone", "NotIn"]
	every value in has.values {
		accepts(wanted, value)
	}
}

implies(has, wanted) if {
	has.key == wanted.key
	[has.operator, wanted.operator] in {
		["Exists", "Exists"],
		["DoesNotExist", "DoesNotExist"],
		["DoesNotExist", "NotIn"],
	}
}

implies(has, wanted) if {
	has.key == wanted.key
	[has.operator, wanted.operator] == ["NotIn", "NotIn"]
	every value in wanted.values {
		value in has.values
	}
}

# Label selectors

requirements(selector) := labels | expressions if {
	labels := {{"key": key, "operator": "In", "values": [value]} | some key, value in selector.matchLabels}
	expressions := {expression | some expression in selector.matchExpressions}
}

# `Listed` is this file's own operator, which only an `In` implies.
accepts(requirement, _) if requirement.operator in {"Exists", "Listed"}

accepts(requirement, value) if {
	requirement.operator == "In"
	value in requirement.values
}

accepts(requirement, value) if {
	requirement.operator == "NotIn"
	not value in requirement.values
}

holds(requirement, labels) if accepts(requirement, labels[requirement.key])

holds(requirement, labels) if {
	not requirement.key in object.keys(labels)
	requirement.operator in {"NotIn", "DoesNotExist"}
}

matches(selector, labels) if {
	every requirement in requirements(selector) {
		holds(requirement, labels)
	}
}

describe(selector) := concat(", ", {text |
	some each in requirements(selector)
	text := trim_space(concat(" ", [each.key, each.operator, concat("|", field(each, "values", []))]))
})

# The input

# A null, which an empty YAML key gives, counts as absent.
field(holder, path, fallback) := value if {
	value := object.get(holder, path, null)
	not value in {null, ""}
} else := fallback

as_list(value) := value if {
	is_array(value)
} else := [value]

documents contains document if {
	some file in input
	some document in as_list(file.contents)
}

objects := documents | {item | some document in documents; some item in document.items}

namespace(resource) := "" if {
	resource.kind == "ClusterPropagationPolicy"
} else := field(resource, ["metadata", "namespace"], "default")

title(each) := sprintf("%s %s", [each.kind, trim_left(concat("/", [each.namespace, each.name]), "/")])

identity(resource) := {"kind": resource.kind, "namespace": namespace(resource), "name": resource.metadata.name}

# Workloads

versions := {"Deployment": "apps/v1", "StatefulSet": "apps/v1", "ReplicaSet": "apps/v1", "Job": "batch/v1"}

# A custom resource may share a workload's kind, but its group has a dot.
is_workload(resource) if {
	versions[resource.kind]
	not contains(field(resource, "apiVersion", ""), ".")
}

# Its Deployment is what is placed.
is_owned(resource) if {
	resource.kind == "ReplicaSet"
	resource.metadata.ownerReferences != null
}

labelled(resource) := object.union(identity(resource), {"labels": field(resource.metadata, "labels", {})})

present contains labelled(resource) if {
	some resource in objects
	is_workload(resource)
	not is_owned(resource)
}

present contains object.union(labelled(template), {"namespace": namespace(preference)}) if {
	some preference in preferences
	template := preference.spec.targetTemplate
	template.spec != null
}

# Those that a policy names, and the input lacks.
absent contains object.union(named, {"labels": {}, "absent": true}) if {
	some policy in policies
	some selector in policy.selectors
	is_workload(selector)
	named := {"kind": selector.kind, "namespace": scope(policy, selector), "name": field(selector, "name", "")}
	not "" in named
	not named in {object.remove(workload, ["labels"]) | some workload in present}
}

scope(policy, selector) := policy.namespace if {
	policy.namespace != ""
} else := field(selector, "namespace", "")

selects(policy, selector, workload) if {
	is_workload(selector)
	selector.kind == workload.kind
	scope(policy, selector) in {"", workload.namespace}
	picks(selector, workload)
}

# A name outranks a label selector.
picks(selector, workload) if selector.name == workload.name

picks(selector, workload) if {
	field(selector, "name", "") == ""
	matches(field(selector, "labelSelector", {}), workload.labels)
}

# Policies, each lowered to its selectors, required terms, tiers and spread keys

preferences contains resource if {
	some resource in objects
	resource.apiVersion == "scheduling.federation.k8s.io/v1alpha1"
	resource.kind == "ReplicaSchedulingPreference"
}

policies contains object.union(identity(resource), lowered) if {
	some resource in preferences
	template := resource.spec.targetTemplate
	lowered := {
		"selectors": [{"kind": template.kind, "name": template.metadata.name}],
		"required": requirements(field(resource.spec, "selector", {})),
		"tiers": [],
		"spread_keys": [],
	}
}

policies contains object.union(identity(resource), lowered) if {
	some resource in objects
	resource.apiVersion == "scheduling.karmada.io/v1alpha1"
	resource.kind == "PropagationPolicy"
	placement := field(resource.spec, "placement", {})
	terms := field(placement, ["clusterAffinity", "requiredDuringSchedulingIgnoredDuringExecution"], [])
	lowered := {
		"selectors": resource.spec.resourceSelectors,
		"required": {has | some term in as_list(terms); some has in requirements(term.clusterSelector)},
		"tiers": [requirements(field(tier, "clusterSelector", {})) | some tier in placement.tiers],
		"spread_keys": {entry.topologyKey |
			some list in ["topologySpreadConstraints", "groups"]
			some entry in placement[list]
		},
	}
}

policies contains object.union(identity(resource), lowered) if {
	some resource in objects
	resource.apiVersion == "policy.karmada.io/v1alpha1"
	resource.kind in {"PropagationPolicy", "ClusterPropagationPolicy"}
	placement := field(resource.spec, "placement", {})
	lowered := {
		"selectors": resource.spec.resourceSelectors,
		"required": karmada_requirements(field(placement, "clusterAffinity", {})),
		"tiers": [karmada_requirements(tier) |
			some group in placement.clusterAffinities
			some tier in array.concat([group], field(group, "overflowAffinities", []))
		],
		"spread_keys": {karmada_spread_key(entry) | some entry in placement.spreadConstraints},
	}
}

label_of_field := {
	"cluster": "berth.dev/cluster",
	"provider": "berth.dev/provider",
	"region": "topology.kubernetes.io/region",
	"zone": "topology.kubernetes.io/zone",
}

karmada_requirements(affinity) := requirements(field(affinity, "labelSelector", {})) | {has |
	some expression in affinity.fieldSelector.matchExpressions
	has := object.union(expression, {"key": label_of_field[expression.key]})
}

karmada_spread_key(entry) := field(entry, "spreadByLabel", label_of_field[field(entry, "spreadByField", "cluster")])
