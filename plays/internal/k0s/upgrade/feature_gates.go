package upgrade

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
)

// rejectedGates has what each minor version of Kubernetes is the first to exit on.
// A name alone is a gate that it has removed. A name with a value is a gate that it has locked to the other value.
// These are the differences between the .0 releases, in pkg/features and in the features of the libraries under k8s.io.
var rejectedGates = []struct {
	minor uint64
	gates string
}{
	{31, `
		APIPriorityAndFairness CSIMigrationRBD CSINodeExpandSecret ConsistentHTTPGetHandlers CustomResourceValidationExpressions
		DefaultHostNetworkHostPortsInPodTemplates InTreePluginAWSUnregister InTreePluginAzureDiskUnregister
		InTreePluginAzureFileUnregister InTreePluginGCEUnregister InTreePluginOpenStackUnregister InTreePluginRBDUnregister
		InTreePluginvSphereUnregister JobReadyPods ReadWriteOncePod ServiceNodePortStaticSubrange SkipReadOnlyValidationGCE
		AppArmor=false AppArmorFields=false DevicePluginCDIDevices=false DisableCloudProviders=false
		DisableKubeletCloudCredentialProviders=false ElasticIndexedJob=false JobPodFailurePolicy=false
		KubeProxyDrainingTerminatingNodes=false LogarithmicScaleDown=false PDBUnhealthyPodEvictionPolicy=false
		PersistentVolumeLastPhaseTransitionTime=false PodDisruptionConditions=false StatefulSetStartOrdinal=false`},
	{32, `
		CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2 KMSv2KDF LegacyServiceAccountTokenCleanUp
		MinDomainsInPodTopologySpread NewVolumeManagerReconstruction NodeOutOfServiceVolumeDetach PodHostIPs ServerSideApply
		ServerSideFieldValidation StableLoadBalancerNodeSet ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares
		AllowServiceLBStatusOnNonLB=true ComponentSLIs=false CronJobsScheduledAnnotation=false CustomResourceFieldSelectors=false
		LoadBalancerIPMode=false MemoryManager=false PodIndexLabel=false RetryGenerateName=false ServiceAccountTokenJTI=false
		ServiceAccountTokenNodeBindingValidation=false ServiceAccountTokenPodNodeInfo=false SizeMemoryBackedVolumes=false
		StatefulSetAutoDeletePVC=false StrictCostEnforcementForVAP=false StrictCostEnforcementForWebhooks=false
		StructuredAuthorizationConfiguration=false`},
	{33, `
		APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor AppArmorFields CPUManager
		DisableCloudProviders DisableKubeletCloudCredentialProviders EfficientWatchResumption JobPodFailurePolicy
		KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime RemainingItemCount
		VolumeCapacityPriority WatchBookmark AnyVolumeDataSource=false BtreeWatchCache=false CPUManagerPolicyOptions=false
		CRDValidationRatcheting=false CSIMigrationPortworx=false HonorPVReclaimPolicy=false JobBackoffLimitPerIndex=false
		JobSuccessPolicy=false MatchLabelKeysInPodAffinity=false NFTablesProxyMode=false
		NodeInclusionPolicyInPodTopologySpread=false RecursiveReadOnlyMounts=false ServiceAccountTokenNodeBinding=false
		ServiceTrafficDistribution=false SidecarContainers=false TopologyAwareHints=false
		WatchFromStorageWithoutResourceVersion=true`},
	{34, `
		DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions StatefulSetStartOrdinal
		APIServerTracing=false AnonymousAuthConfigurableEndpoints=false AuthorizeNodeWithSelectors=false
		AuthorizeWithSelectors=false ConsistentListFromCache=false JobPodReplacementPolicy=false KubeletCgroupDriverFromCRI=false
		KubeletTracing=false MultiCIDRServiceAllocator=false NodeSwap=false OrderedNamespaceDeletion=false
		PodLifecycleSleepAction=false PodLifecycleSleepActionAllowZero=false ProbeHostPodSecurityStandards=false
		RecoverVolumeExpansionFailure=false RelaxedDNSSearchValidation=false RelaxedEnvironmentVariableValidation=false
		ResilientWatchCacheInitialization=false SchedulerQueueingHints=false SeparateTaintEvictionController=false
		StreamingCollectionEncodingToJSON=false StreamingCollectionEncodingToProtobuf=false
		StructuredAuthenticationConfiguration=false WinDSR=false WinOverlay=false`},
	{35, `
		AllowServiceLBStatusOnNonLB ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode PodIndexLabel
		ProbeHostPodSecurityStandards SizeMemoryBackedVolumes StatefulSetAutoDeletePVC StrictCostEnforcementForVAP
		StrictCostEnforcementForWebhooks UserNamespacesPodSecurityStandards AggregatedDiscoveryRemoveBetaType=false
		AllowOverwriteTerminationGracePeriodSeconds=true DisableAllocatorDualWrite=false DynamicResourceAllocation=false
		ExecProbeTimeout=false ImageMaximumGCAge=false InPlacePodVerticalScaling=false JobManagedBy=false
		PodObservedGenerationTracking=false PreferSameTrafficDistribution=false SupplementalGroupsPolicy=false SystemdWatchdog=false`},
	{36, `
		CSIMigrationPortworx HonorPVReclaimPolicy InPlacePodVerticalScalingAllocatedStatus InTreePluginPortworxUnregister
		MemoryManager ServiceTrafficDistribution StructuredAuthorizationConfiguration TopologyAwareHints
		WatchFromStorageWithoutResourceVersion CSIServiceAccountTokenSecrets=false DRAAdminAccess=false DeclarativeValidation=false
		DisableNodeKubeProxyVersion=false ExternalServiceAccountTokenSigner=false GitRepoVolumeDriver=true ImageVolume=false
		InOrderInformers=false KubeletFineGrainedAuthz=false KubeletPSI=false KubeletPodResourcesDynamicResources=false
		KubeletPodResourcesGet=false MutableCSINodeAllocatableCount=false NodeLogQuery=false ProcMountType=false
		SELinuxChangePolicy=false SELinuxMountReadWriteOncePod=false SeparateCacheWatchRPC=true TopologyManagerPolicyOptions=false
		UserNamespacesSupport=false VolumeAttributesClass=false`},
	{37, `
		APIServerTracing AnonymousAuthConfigurableEndpoints AnyVolumeDataSource AuthorizeNodeWithSelectors AuthorizeWithSelectors
		BtreeWatchCache ConsistentListFromCache GangScheduling JobBackoffLimitPerIndex JobPodReplacementPolicy JobSuccessPolicy
		LogarithmicScaleDown OrderedNamespaceDeletion PodLifecycleSleepAction PodLifecycleSleepActionAllowZero
		PreventStaticPodAPIReferences RelaxedDNSSearchValidation ResilientWatchCacheInitialization RetryGenerateName
		SchedulerQueueingHints SidecarContainers StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf
		StructuredAuthenticationConfiguration WorkloadAwarePreemption DRAExtendedResource=false DRAPrioritizedList=false
		DRAResourceClaimDeviceStatus=false DeclarativeValidationTakeover=true DisableCPUQuotaWithExclusiveCPUs=false
		HPAConfigurableTolerance=false HostnameOverride=false InPlacePodVerticalScalingInitContainers=false
		NodeDeclaredFeatures=false PLEGOnDemandRelist=false PodReadyToStartContainersCondition=false
		RelaxedServiceNameValidation=false WatchCacheInitializationPostStartHook=false`},
}

// gateFaults also goes over the controllers that are upgraded already, since the workers' kubelets take their gates from those.
func gateFaults(s *engine.State, h hop) string {
	var rejected []string
	for _, line := range rejectedGates {
		if h.reaches(controller.Release(line.minor, 0)) {
			rejected = append(rejected, strings.Fields(line.gates)...)
		}
	}
	workers := slices.DeleteFunc(hostsDueFor(s, h), func(host *cluster.Host) bool { return !host.Worker })
	return faultsOf(append(upgradedHosts(s), workers...), func(host *cluster.Host) string {
		gates := slices.DeleteFunc(slices.Clone(host.K0s.FeatureGates), func(gate string) bool {
			name, _, _ := strings.Cut(gate, "=")
			return !slices.Contains(rejected, name) && !slices.Contains(rejected, gate)
		})
		if len(gates) == 0 {
			return ""
		}
		return fmt.Sprintf("%s would exit on the feature gate %s", controller.FormatVersion(h.to), strings.Join(gates, " and "))
	})
}
